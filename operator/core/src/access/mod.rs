//! Who may do what: marks say whose a thing is, grants what a namespace may declare, and rights what an account may call.

pub mod grant;
pub mod mark;
pub mod rights;
