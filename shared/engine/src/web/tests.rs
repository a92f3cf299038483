//! Addresses and redirects are judged on a network in memory, where nothing is dialled.

use std::net::IpAddr;

use coddy_config::{Config, Env, Secret};
use coddy_store::{Input, Sender};
use parking_lot::Mutex;
use reqwest::{Response, Url};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::address::is_public;
use super::fetch::{MAX_REDIRECTS, Network};
use super::page::Page;
use super::search::Hit;
use super::*;

/// An address for documentation, which counts as public and belongs to nobody.
const PUBLIC: &str = "203.0.113.7";

/// `/to?URL` redirects to the URL, `/loop` to itself, and any other path has the page.
#[derive(Default)]
struct Imagined {
    content_type: &'static str,
    body: Vec<u8>,
    requested: Mutex<Vec<String>>,
}

#[async_trait::async_trait]
impl Network for Imagined {
    async fn resolve(&self, host: &str) -> std::io::Result<Vec<IpAddr>> {
        let found: &[&str] = match host {
            "public.test" => &[PUBLIC],
            "inner.test" => &["10.0.0.1"],
            "mixed.test" => &[PUBLIC, "::1"],
            "turncoat.test" if self.requested.lock().is_empty() => &[PUBLIC],
            "turncoat.test" => &["127.0.0.1"],
            _ => &[],
        };
        Ok(found.iter().map(|address| address.parse().unwrap()).collect())
    }

    async fn get(&self, url: &Url, addresses: &[IpAddr]) -> Result<Response, String> {
        assert_eq!(addresses, [PUBLIC.parse::<IpAddr>().unwrap()]);
        self.requested.lock().push(url.to_string());
        let response = http::Response::builder();
        let response = match url.path() {
            "/to" => response.status(302).header("location", url.query().unwrap()),
            "/loop" => response.status(302).header("location", "/loop"),
            "/missing" => response.status(404),
            _ => response.header("content-type", self.content_type),
        };
        Ok(response.body(self.body.clone()).unwrap().into())
    }
}

fn url(text: &str) -> Url {
    parse_url(text, None).unwrap()
}

async fn page(content_type: &'static str, body: impl Into<Vec<u8>>) -> Result<Page, String> {
    let network = Imagined { content_type, body: body.into(), ..Imagined::default() };
    fetch(&network, url("https://public.test/to?/page"), &Default::default()).await
}

#[tokio::test]
async fn a_redirect_to_a_denied_host_is_not_followed() {
    let mut config = Config::default();
    config.tools.deny = vec!["WebFetch(domain:public.test)".into()];
    let rules = &coddy_catalog::Rules::load(&config, &[], &mut Default::default());
    let network = Imagined::default();
    let first = url(&format!("https://{PUBLIC}/to?https://public.test/"));
    let refusal = fetch(&network, first, rules).await.unwrap_err();
    assert!(refusal.contains("WebFetch(domain:public.test)"), "{refusal}");
    assert_eq!(network.requested.lock().len(), 1);
}

#[test]
fn only_global_addresses_are_public() {
    let inner = "0.0.0.0 127.0.0.2 10.1.2.3 172.31.0.1 192.168.0.1 169.254.1.1 100.64.0.1 \
                 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1 fd00::1 \
                 fec0::1 ff02::1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1";
    let public = "203.0.113.7 ::ffff:203.0.113.7 64:ff9b::cb00:7107 2001:db8::1";
    for (addresses, expected) in [(inner, false), (public, true)] {
        for address in addresses.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn an_inner_address_is_never_dialled_at_first_or_after_a_redirect() {
    for host in ["inner.test", "mixed.test", "127.1", "0x7f000001", "[::1]", "[::ffff:a00:1]"] {
        let direct = format!("http://{host}/");
        let detour = format!("http://public.test/to?{direct}");
        for (start, requested) in [(&direct, vec![]), (&detour, vec![detour.clone()])] {
            let network = Imagined::default();
            let refusal = fetch(&network, url(start), &Default::default()).await.unwrap_err();
            assert!(refusal.contains("only public pages"), "{start}: {refusal}");
            assert_eq!(*network.requested.lock(), requested);
        }
    }
}

#[tokio::test]
async fn a_fetch_that_leads_nowhere_says_why() {
    for (start, cause, requests) in [
        ("http://turncoat.test/to?/again", "only public pages", 1),
        ("http://unknown.test/", "no address was found", 0),
        ("http://public.test/to?file:///a", "only a whole http", 1),
        ("http://public.test/to?http://me:pw@public.test/", "user name or password", 1),
        ("http://public.test/missing", "404 Not Found", 1),
        ("http://public.test/loop", "redirects more than", MAX_REDIRECTS + 1),
    ] {
        let network = Imagined::default();
        let error = fetch(&network, url(start), &Default::default()).await.unwrap_err();
        assert!(error.contains(cause), "{start}: {error}");
        assert_eq!(network.requested.lock().len(), requests, "{start}");
    }
}

#[tokio::test]
async fn a_request_goes_to_the_checked_address_and_follows_no_redirect() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own = listener.local_addr().unwrap();
    let server = tokio::spawn(async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.read_u8().await.unwrap();
        let reply = b"HTTP/1.1 302 Found\r\nLocation: /next\r\nConnection: close\r\n\r\n";
        stream.write_all(reply).await.unwrap();
        stream
    });
    let start = url(&format!("http://pinned.invalid:{}/", own.port()));
    let response = Internet(&Env::default()).get(&start, &[own.ip()]).await.unwrap();
    assert_eq!((response.status().as_u16(), response.remote_addr()), (302, Some(own)));
    server.await.unwrap();
}

#[tokio::test]
async fn html_becomes_markdown_and_other_text_stays() {
    let html = b"<script>x()</script><h1>Caf\xe9</h1><p><a href=\"/next\">On</a></p>";
    for (content_type, body, text) in [
        ("Text/HTML; charset=\"ISO-8859-1\"", &html[..], "# Café\n\n[On](/next)"),
        ("text/html", b"<META Charset='latin1'/>Caf\xe9", "Café"),
        ("text/html", b"<meta content=\"text/html; charset=koi8-r\">\xc4\xc1", "да"),
        ("text/html; charset=utf-8", "<meta charset=latin1>Café".as_bytes(), "Café"),
        ("text/html", "<meta charset=utf-16>Café".as_bytes(), "Café"),
        ("text/plain", "<meta charset=latin1>é".as_bytes(), "<meta charset=latin1>é"),
        ("text/html", b"<img src=data:,AAAA alt=Logo><img src=/a alt=A>", "Logo![A](/a)"),
        ("application/json", "\u{feff}[\"<b>\"]".as_bytes(), "[\"<b>\"]"),
    ] {
        let whole = Page { url: url("https://public.test/page"), text: text.into(), is_cut: false };
        assert_eq!(page(content_type, body).await, Ok(whole));
    }
}

#[tokio::test]
async fn a_huge_deep_or_binary_page_is_bounded() {
    let huge = page("text/plain", "a".repeat(MAX_BODY_BYTES + 1)).await.unwrap();
    assert_eq!((huge.text.len(), huge.is_cut), (MAX_BODY_BYTES, true));
    let busy = page("text/html", "<!---->".repeat(70_000) + "late").await.unwrap();
    assert_eq!((&*busy.text, busy.is_cut), ("", true));
    let deep = page("text/html", format!("top{}deep", "<span>".repeat(3_000))).await.unwrap();
    assert_eq!(deep.text, "top");
    for (content_type, what) in [("image/png", "image/png"), ("text/plain", "binary")] {
        let refusal = format!("it is {what}, and only text can be read");
        assert_eq!(page(content_type, "\0").await, Err(refusal));
    }
}

#[test]
fn links_are_known_exactly_and_only_from_the_operator_or_a_page() {
    let links = Links::default();
    links.hear(&Input::text(Sender::User, "See (https://a.test/x_(y)), or https://a.test/z#top."));
    links.hear(&Input::text(Sender::Runtime, "https://a.test/report"));
    let text = "[One](../one?a=1), [two](https://c.test/two \"Two\") httpd";
    links.see_all(text, Some(&url("https://b.test/docs/page")));
    for (link, is_known) in [
        ("https://a.test/x_(y)", true),
        ("https://A.test/z#other", true),
        ("https://a.test/z?more", false),
        ("https://a.test/report", false),
        ("https://b.test/one?a=1", true),
        ("https://c.test/two", true),
        ("https://b.test/docs/httpd", false),
    ] {
        assert_eq!(links.has_seen(&url(link)), is_known, "{link}");
    }
}

#[test]
fn a_brave_search_has_its_key_in_a_header_and_no_secret_in_its_query() {
    let (brave, config) = (SearchEngine::Brave(Secret::new("brave-key")), Config::default());
    config.secrets.add("sk-0123456789");
    let words = "sk-0123456789 site:a.test".into();
    let query = super::Query { words, page: Some(2), max_results: Some(99) };
    let request = brave.request(&query, &config).unwrap().build().unwrap();
    let sent = "q=%5Bredacted+by+coddy%5D+site%3Aa.test&count=20&offset=1&text_decorations=false";
    assert_eq!(request.url().query(), Some(sent));
    assert_eq!(request.headers()["x-subscription-token"], "brave-key");

    let found = json!({"title": "A", "url": "https://a.test", "description": "One\ntwo"});
    let reply = json!({"web": {"results": [{"url": "javascript:x"}, found]}});
    let hit = Hit { title: "A".into(), url: url("https://a.test"), snippet: "One two".into() };
    assert_eq!(brave.hits(&reply).collect::<Vec<_>>(), [hit]);
}

#[test]
fn urls_remembered_links_and_snippets_are_bounded() {
    let long = |n: usize| format!("https://a.test/{n:08177}");
    assert_eq!(parse_url(&(long(0) + "x"), None), Err("the URL is longer than 8192 bytes".into()));

    let links = Links::default();
    (0..=512).for_each(|n| links.see(url(&long(n))));
    assert_eq!([511, 512].map(|n| links.has_seen(&url(&long(n)))), [true, false]);

    let reply = json!({"results": [{"url": "https://a.test", "content": "x".repeat(401)}]});
    let hit = SearchEngine::Searxng(String::new()).hits(&reply).next().unwrap();
    assert_eq!(hit.snippet, "x".repeat(399) + "…");
}
