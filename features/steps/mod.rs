//! The vocabulary of the features, one file for each party that acts and one for checks.

mod caching;
mod checks;
mod console;
mod editor;
mod gateway;
mod host;
mod http;
mod local_server;
mod login;
mod lsp;
mod model;
mod permissions;
mod remote;
mod resilience;
mod runners;
mod server;
mod setup;
mod shell;
mod subjects;
mod tasks;
mod web;
