//! A user's web service, as a closure behind a relay.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::Arc,
};

use parking_lot::Mutex;

use super::*;

type Answer = Box<dyn FnMut(&str, &Value) -> (u16, String) + Send>;

pub struct Service {
    pub relay: Relay,
    answer: Arc<Mutex<Answer>>,
}

pub fn reply(body: Value) -> (u16, String) {
    (200, body.to_string())
}

impl Service {
    /// Answers each path and body, one at a time.
    pub fn start(answer: impl FnMut(&str, &Value) -> (u16, String) + Send + 'static) -> Self {
        let (listener, answer) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::<Answer>::new(Box::new(answer))));
        let service = Self {
            relay: Relay::to(&format!("http://{}", listener.local_addr().unwrap())).unwrap(),
            answer: answer.clone(),
        };
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().map(BufReader::new) {
                let head: Vec<String> =
                    stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
                let length =
                    head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
                let body = serde_json::from_reader(stream.by_ref().take(length.unwrap_or(0))).unwrap_or_default();
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                let (status, text) = answer.lock()(path, &body);
                write!(stream.get_mut(), "HTTP/1.0 {status} Whatever\r\n\r\n{text}").ok();
            }
        });
        service
    }

    /// Has it run other code from now on.
    pub fn change(&self, answer: impl FnMut(&str, &Value) -> (u16, String) + Send + 'static) {
        *self.answer.lock() = Box::new(answer);
    }

    /// The bodies that were posted to a path.
    pub fn requests(&self, path: &str) -> Vec<Value> {
        self.relay
            .calls()
            .iter()
            .filter(|call| call.path == path)
            .map(|call| serde_json::from_str(&call.body).unwrap())
            .collect()
    }
}
