//! What a relay does to the events of Kubernetes watches: hold them back, delay them, or lose them.

use std::{collections::VecDeque, convert::Infallible, time::Duration};

use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use reqwest::{Body, Response};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};

const GONE: &str = r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","status":"Failure","message":"too old resource version","reason":"Expired","code":410}}"#;

/// The watches that go through one relay.
#[derive(Default)]
pub struct Watches(watch::Sender<Flow>);

#[derive(Clone, Copy, Default)]
struct Flow {
    barrier: Option<&'static str>,
    lag: Duration,
    /// A watch from an earlier era has expired.
    era: usize,
}

impl Watches {
    /// Stops each watch before its first event that has this text in it.
    pub fn hold_at(&self, text: &'static str) {
        self.0.send_modify(|flow| flow.barrier = Some(text));
    }

    /// Lets what was held go on.
    pub fn release(&self) {
        self.0.send_modify(|flow| flow.barrier = None);
    }

    /// Has each watch lag by a share of this time that is its own, so that they overtake each other.
    pub fn lag(&self, most: Duration) {
        self.0.send_modify(|flow| flow.lag = most);
    }

    /// Drops what was held, and ends each watch with 410 Gone.
    pub fn expire(&self) {
        self.0.send_modify(|flow| (flow.barrier, flow.era) = (None, flow.era + 1));
    }

    pub(crate) fn pass_on(&self, reply: Response) -> Body {
        let (sender, mut receiver) = mpsc::channel(1);
        tokio::spawn(pump(reply, self.0.subscribe(), sender));
        let frame = |line| Ok::<_, Infallible>(Frame::data(Bytes::from(line)));
        Body::wrap(StreamBody::new(futures::stream::poll_fn(move |cx| receiver.poll_recv(cx).map(|it| it.map(frame)))))
    }
}

async fn pump(mut reply: Response, mut flows: watch::Receiver<Flow>, out: mpsc::Sender<String>) -> Option<()> {
    let (era, share, mut unfinished) = (flows.borrow().era, rand::random::<f64>(), Vec::new());
    let mut events: VecDeque<(Instant, String)> = VecDeque::new();
    loop {
        let flow = *flows.borrow_and_update();
        if flow.era != era {
            return out.send(format!("{GONE}\n")).await.ok();
        }
        let next = events.front().filter(|event| flow.barrier.is_none_or(|text| !event.1.contains(text)));
        let due = next.map(|event| event.0 + flow.lag.mul_f64(share));
        if due.is_some_and(|due| due <= Instant::now()) {
            out.send(events.pop_front()?.1).await.ok()?;
            continue;
        }
        tokio::select! {
            biased;
            changed = flows.changed() => changed.ok()?,
            () = out.closed() => return None,
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
            chunk = reply.chunk() => {
                unfinished.extend(chunk.ok()??);
                while let Some(end) = unfinished.iter().position(|byte| *byte == b'\n') {
                    events.push_back((Instant::now(), String::from_utf8(unfinished.drain(..=end).collect()).ok()?));
                }
            }
        }
    }
}
