//! Exactly one file system, whatever goes wrong around its creation.

use fsx_simulator::TOKEN_LIFETIME;

use super::*;

#[test]
fn every_combination_of_lost_reply_kill_expired_token_lag_and_wiped_status_makes_one() {
    let aws = Storage::new();
    for (earlier, case) in sample::sample((0..32).collect(), 12, &mut sample::dice()).into_iter().enumerate() {
        let [lost, killed, expired, lagging, wiped] = [1, 2, 4, 8, 16].map(|bit| case & bit != 0);
        aws.fsx.set_token_lifetime(if expired { Duration::ZERO } else { TOKEN_LIFETIME });
        aws.fsx.set_listing_lag(Duration::from_secs(if lagging { 110 } else { 0 }));
        let fault = if killed { Fault::HangAfter } else { Fault::DropReply };
        aws.relay.intercept(move |call| (lost && call.is_write()).then_some(fault));

        let resource = aws.file_system(&format!("case-{case}"), lustre(json!({"deletionPolicy": "Delete"})));
        becomes(|| aws.fsx.file_systems().len(), 1);
        if killed {
            aws.kill();
        }
        aws.relay.heal();
        if wiped {
            aws.wipe_status(&resource);
        }
        if killed {
            aws.start();
        }
        if lagging {
            // The operator gets its chance to make a second one before the listing catches up.
            aws.await_passes(&[&resource]);
            aws.fsx.advance(Duration::from_mins(2));
        }
        aws.ready(&resource);
        assert_eq!(
            (aws.fsx.file_systems().len(), aws.requests("CreateFileSystem").len()),
            (1, earlier + 1),
            "case {case}"
        );
        aws.remove(&resource);
    }
}

#[test]
fn a_creation_that_never_arrived_is_repeated_with_its_token_but_only_after_two_minutes() {
    let aws = Storage::new();
    aws.relay.intercept(|call| call.is_write().then_some(Fault::Answer(503, "")));
    let resource = aws.file_system("data", lustre(json!({})));
    aws.expect(&resource, "Creating", &["no answer", "two minutes"]);
    aws.relay.heal();
    aws.assert_quiet(&[&resource]);

    aws.outwait_attempt(&resource);
    aws.ready(&resource);
    let requests: Vec<String> =
        aws.relay.calls().into_iter().filter(fairlead_lab::Call::is_write).map(|call| call.body).collect();
    assert_eq!((requests.len(), &requests[0]), (2, &requests[1]));
}

#[test]
fn a_resource_that_is_made_again_finds_its_file_system_through_short_pages_and_a_lagging_listing() {
    let aws = Storage::new();
    for _ in 0..20 {
        let request = json!({"FileSystemType": "LUSTRE", "StorageCapacity": 1200, "SubnetIds": [SUBNET]});
        aws.fsx.call("CreateFileSystem", request).unwrap();
    }
    aws.fsx.advance(Duration::from_hours(1));
    aws.fsx.set_short_pages(Some(3));
    aws.fsx.set_listing_lag(Duration::from_secs(110));
    let resource = aws.file_system("data", lustre(json!({})));
    let id = aws.id(&resource);
    aws.edit(&resource, json!({"mode": "Observe"}));
    aws.remove(&resource);
    aws.expect(&aws.file_system("data", lustre(json!({}))), "Creating", &[&id]);
    aws.fsx.advance(Duration::from_hours(1));
    aws.ready(&resource);

    aws.kill();
    aws.rip_out(&resource);
    aws.start();
    assert_eq!(aws.id(&aws.provision("data", lustre(json!({})))), id);
    assert_eq!(aws.relay.writes(), ["CreateFileSystem"]);
}

#[test]
fn a_deletion_right_after_a_lost_reply_waits_for_the_listing_and_leaks_nothing() {
    let aws = Storage::new();
    aws.fsx.set_listing_lag(Duration::from_secs(110));
    aws.fsx.lose_next_reply("CreateFileSystem");
    let resource = aws.file_system("data", scratch(json!({"deletionPolicy": "Delete"})));
    aws.expect(&resource, "Creating", &["no answer"]);
    aws.delete(&resource);
    aws.expect(&resource, "Creating", &["no answer", "Retain"]);
    aws.fsx.advance(Duration::from_mins(2));
    aws.gone(&resource);
    assert_none(aws.fsx.file_systems());
}

#[test]
fn deleting_and_declaring_again_makes_a_new_one_whatever_an_old_token_would_do() {
    let aws = Storage::new();
    let ids = [false, true, false].map(|reuse| {
        aws.fsx.set_token_reuse_after_delete(reuse);
        let resource = aws.provision("data", scratch(json!({"deletionPolicy": "Delete"})));
        let id = aws.id(&resource);
        aws.remove(&resource);
        id
    });
    assert!(ids[0] != ids[1] && ids[1] != ids[2]);
}

#[test]
fn a_resource_that_is_replaced_right_after_a_lost_reply_goes_only_when_its_file_system_shows() {
    let aws = Storage::new();
    aws.fsx.set_listing_lag(Duration::from_secs(110));
    aws.fsx.lose_next_reply("CreateFileSystem");
    let resource = aws.file_system("data", scratch(json!({})));
    aws.expect(&resource, "Creating", &["no answer"]);
    aws.delete(&resource);
    aws.expect(&resource, "Creating", &["no answer", "To finish the deletion"]);
    aws.fsx.advance(Duration::from_mins(2));
    aws.gone(&resource);
    aws.provision("data", scratch(json!({})));
    assert_eq!(aws.relay.writes(), ["CreateFileSystem"]);
}
