//! The wire, accounts, tokens, pages and faults.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use fsx_simulator::{Simulator, TOKEN_LIFETIME};
use serde_json::{Value, json};

use crate::fixtures::{Administer, lustre, ontap, openzfs, start, windows, with};

fn send(fsx: &Simulator, headers: &str, body: &str) -> (u16, Value) {
    let mut stream = TcpStream::connect(fsx.url().trim_start_matches("http://")).unwrap();
    let head = format!("POST / HTTP/1.1\r\nHost: fsx\r\nConnection: close\r\nContent-Length: {}\r\n", body.len());
    stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
}

fn post(fsx: &Simulator, (key, region): (&str, &str), operation: &str, body: &Value) -> (u16, Value) {
    let target = format!("X-Amz-Target: AWSSimbaAPIService_v20180301.{operation}\r\n");
    let signature = format!("Authorization: AWS4-HMAC-SHA256 Credential={key}/20250101/{region}/fsx/aws4_request\r\n");
    send(fsx, &(target + &signature), &body.to_string())
}

const CLIENT: (&str, &str) = ("ANY", "eu-west-1");

#[test]
fn accounts_and_regions_see_only_their_own() {
    let fsx = start();
    fsx.map_key("TENANT", "210987654321");
    let by_id = json!({"FileSystemIds": [fsx.make("CreateFileSystem", lustre())]});
    assert_eq!(post(&fsx, CLIENT, "DescribeFileSystems", &by_id).0, 200);
    for stranger in [("TENANT", "eu-west-1"), ("ANY", "us-east-1")] {
        let (status, error) = post(&fsx, stranger, "DescribeFileSystems", &by_id);
        assert_eq!((status, &error["__type"]), (400, &json!("FileSystemNotFound")));
        assert!(error["Message"].is_string());
    }
    assert_eq!(send(&fsx, "", "Action=GetCallerIdentity").0, 400);
    assert_eq!(fsx.calls().iter().filter(|call| !call.is_write()).count(), 3);
}

#[test]
fn only_a_lost_reply_commits_and_the_log_shows_each_fault() {
    let fsx = start();
    let create = || (post(&fsx, CLIENT, "CreateFileSystem", &lustre()).0, fsx.file_systems().len());
    fsx.fail_next("CreateFileSystem", "ServiceLimitExceeded", "too many");
    fsx.lose_next_reply("CreateFileSystem");
    fsx.throttle(true);
    assert_eq!(create(), (400, 0));
    fsx.throttle(false);
    assert_eq!([create(), create(), create()], [(400, 0), (500, 1), (200, 2)]);
    let errors: Vec<_> = fsx.calls().into_iter().map(|call| call.error.unwrap_or_default()).collect();
    assert_eq!(errors, ["ThrottlingException", "ServiceLimitExceeded", "InternalServerError", ""]);
}

#[test]
fn a_token_replays_until_it_expires_or_is_freed_by_deletion() {
    let fsx = start();
    let request = with(lustre(), json!({"ClientRequestToken": "once"}));
    let create = || fsx.make("CreateFileSystem", request.clone());
    let first = create();
    assert_eq!(create(), first);
    let different = with(request.clone(), json!({"StorageCapacity": 2400}));
    fsx.refuses("CreateFileSystem", different, "IncompatibleParameterError");

    fsx.advance(TOKEN_LIFETIME);
    let second = create();
    assert_ne!(second, first);
    fsx.vanish(&second);
    assert_eq!(create(), second);
    fsx.set_token_reuse_after_delete(true);
    assert_ne!(create(), second);
}

#[test]
fn a_new_file_system_is_missing_until_the_lag_has_passed() {
    let fsx = start();
    let lag = Duration::from_secs(30);
    fsx.set_listing_lag(lag);
    let by_id = json!({"FileSystemIds": [fsx.make("CreateFileSystem", lustre())]});
    assert_eq!(fsx.call("DescribeFileSystems", json!({})).unwrap()["FileSystems"], json!([]));
    fsx.refuses("DescribeFileSystems", by_id.clone(), "FileSystemNotFound");
    fsx.advance(lag);
    fsx.call("DescribeFileSystems", by_id).unwrap();
}

#[test]
fn pages_however_short_list_everything_once() {
    let fsx = start();
    let mut created: Vec<_> = (0..120).map(|_| fsx.make("CreateFileSystem", lustre())).collect();
    let list = || {
        let (mut pages, mut request) = (Vec::<Vec<String>>::new(), json!({"MaxResults": 500}));
        while pages.is_empty() || !request["NextToken"].is_null() {
            let reply = fsx.call("DescribeFileSystems", request.clone()).unwrap();
            let page = reply["FileSystems"].as_array().unwrap().iter();
            pages.push(page.map(|item| item["FileSystemId"].as_str().unwrap().to_owned()).collect());
            request["NextToken"] = reply["NextToken"].clone();
        }
        pages
    };
    assert_eq!(list(), [&created[..100], &created[100..]]);

    fsx.set_short_pages(Some(3));
    let pages = list();
    assert!(pages.iter().any(Vec::is_empty) && pages.iter().all(|page| page.len() <= 3));
    let mut listed = pages.concat();
    assert_ne!(listed, created);
    listed.sort();
    created.sort();
    assert_eq!(listed, created);
}

#[test]
fn a_field_of_the_wrong_type_is_answered_and_never_panics() {
    fn spoil(request: &Value, junk: &Value) -> Vec<Value> {
        let fields = request.as_object().into_iter().flatten();
        let variants = fields.flat_map(|(key, inner)| {
            spoil(inner, junk).into_iter().chain([junk.clone()]).map(move |spoilt| {
                let mut request = request.clone();
                request[key] = spoilt;
                request
            })
        });
        variants.collect()
    }
    let fsx = start();
    fsx.set_instant(true);
    for request in [lustre(), openzfs(), ontap(), windows()] {
        let request = with(request.clone(), json!({"FileSystemId": fsx.make("CreateFileSystem", request)}));
        for junk in [json!(null), json!("é"), json!(i64::MAX), json!(i32::MIN), json!([[]]), json!({"": 1})] {
            for spoilt in spoil(&request, &junk) {
                for operation in ["CreateFileSystem", "UpdateFileSystem", "CreateBackup"] {
                    assert!([200, 400].contains(&post(&fsx, CLIENT, operation, &spoilt).0));
                }
            }
        }
    }
}
