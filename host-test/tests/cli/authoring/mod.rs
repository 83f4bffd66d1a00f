//! `init`, `test`, `show` and `report`, and the examples. `page-test/` opens the report in a browser.

mod examples;
mod init;
mod report;
mod show;
mod test;
