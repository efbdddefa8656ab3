//! The tools. In each file `validate` refuses a wrong plan before it is stored, and `verify`
//! checks the outcome before it is published.

pub mod api;
pub mod browser;
pub mod code;
pub mod crm;
pub mod database;
pub mod desktop;
pub mod files;
pub mod mail;
pub mod parameters;
pub mod selection;
