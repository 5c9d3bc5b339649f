//! How much of the long tests runs: a seeded sample, or all of them.

use std::{env, io::Write};

/// Whether this is `cargo xtask test --full`.
pub fn is_full() -> bool {
    env::var_os("FAIRLEAD_FULL").is_some()
}

/// How many of something a test takes: in a full run, and else.
pub fn size(full: usize, usual: usize) -> usize {
    if is_full() { full } else { usual }
}

/// Dice for the present test. They follow from its name and `$FAIRLEAD_SEED`.
pub fn dice() -> fastrand::Rng {
    let seed = format!("{:?} {:?}", std::thread::current().name(), env::var("FAIRLEAD_SEED"));
    fastrand::Rng::with_seed(seed.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(31).wrapping_add(byte.into())))
}

/// All of the cases in a full run, and else so many of them.
pub fn sample<T>(mut cases: Vec<T>, count: usize, dice: &mut fastrand::Rng) -> Vec<T> {
    dice.shuffle(&mut cases);
    cases.truncate(size(usize::MAX, count));
    cases
}

/// In a full run, tells what the present test has done. This gets past the capture of its output.
pub fn tell(done: &str) {
    if is_full() {
        writeln!(std::io::stdout().lock(), "{}: {done}", std::thread::current().name().unwrap()).unwrap();
    }
}
