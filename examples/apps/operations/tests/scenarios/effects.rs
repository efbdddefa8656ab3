//! What each example must have done, as seen at the receiver and without the example's own `verify`.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolwright::Context;
use toolwright_operations::Example;
use toolwright_operations::support::Api;

use crate::world::World;

impl World {
    pub async fn assert_effect(&self, report: &Value) {
        let (tool, value) = (report["tool"].as_str().unwrap(), &report["value"]);
        match self.host.example {
            Example::Selection | Example::Database => {
                let order = json!({
                    "orderId": "A-1042", "paymentStatus": "paid", "quantity": 3, "unitCents": 1250, "totalCents": 3750
                });
                assert_eq!((tool, value), ("order_lookup", &order));
                let offered = self.model.requests()[0]["tools"].as_array().unwrap().len();
                assert_eq!(offered, if self.host.example == Example::Selection { 2 } else { 1 });
            }
            Example::Parameters => {
                assert_eq!((tool, value), ("shipping_quote", &json!({ "cents": 900 })));
                assert_eq!(report["plan"]["arguments"], json!({ "country": "SG", "weight": 4, "service": "express" }));
                assert_eq!(self.service.count("POST /quotes"), 1);
            }
            Example::Api => {
                assert_eq!((tool, value), ("exchange_rate", &json!({ "currency": "USD", "rate": 7.2 })));
                assert_eq!(self.service.count("GET /rates/USD"), 1);
            }
            Example::Files => {
                assert_eq!(tool, "file_edit");
                let written = self.evidence(report, "final.txt");
                assert_eq!(written, b"Order A-1042 leaves on Friday.\nChecked by the warehouse\n");
            }
            Example::Code => assert_eq!((tool, value), ("run_code", &json!({ "stdout": "3750\n" }))),
            Example::Browser => {
                assert_eq!(tool, "browser_export");
                assert_eq!(self.evidence(report, "order.csv"), b"orderId,totalCents\nA-1042,3750\n");
                assert!(self.evidence(report, "browser.png").len() > 1000);
                assert_eq!(self.service.count("GET /export/order.csv?order=A-1042 "), 1);
            }
            Example::Desktop => {
                assert_eq!(tool, "desktop_note");
                assert_eq!(self.saved_note(), "Order A-1042\n\nCall the carrier on Friday\n");
                assert!(self.evidence(report, "desktop.png").len() > 1000);
            }
            Example::Mail => {
                assert_eq!(tool, "send_mail");
                let [mail] = <[Value; 1]>::try_from(self.inbox().await).unwrap();
                assert_eq!(mail["MessageID"], value["messageId"]);
                assert_eq!(mail["To"], json!([{ "Name": "", "Address": "customer@example.com" }]));
                assert_eq!(mail["Subject"], "Order shipped");
                assert_eq!(mail["Snippet"], "Your order is on its way");
            }
            Example::Crm => {
                assert_eq!(tool, "crm_update");
                self.assert_ticket_changed_once();
            }
        }
    }

    /// A file in the workspace whose digest the report gives.
    fn evidence(&self, report: &Value, name: &str) -> Vec<u8> {
        let content = fs::read(self.host.folder.workspace().join(name)).unwrap();
        let expected = json!({ "name": name, "bytes": content.len(), "sha256": hex::encode(Sha256::digest(&content)) });
        assert!(report["evidence"]["files"].as_array().unwrap().contains(&expected), "{report}");
        content
    }

    pub fn saved_note(&self) -> String {
        fs::read_to_string(self.host.folder.saved_note()).unwrap()
    }

    pub async fn inbox(&self) -> Vec<Value> {
        let inbox = Api::new(&self.host.addresses.inbox).unwrap();
        let all: Value = inbox.get(inbox.url(&["messages"], &[]), &Context::builder().build()).await.unwrap();
        all["messages"].as_array().unwrap().clone()
    }

    pub fn shop_database(&self) -> Connection {
        Connection::open(self.host.folder.shop_database()).unwrap()
    }

    /// The ticket's status, note and version, and the number of idempotency records.
    pub fn ticket(&self) -> (String, String, u32, u32) {
        let sql = "SELECT status, note, version, (SELECT count(*) FROM operations) FROM tickets";
        self.shop_database().query_row(sql, [], |row| row.try_into()).unwrap()
    }

    pub fn assert_ticket_changed_once(&self) {
        assert_eq!(self.ticket(), ("resolved".into(), "Replacement sent".into(), 2, 1));
        assert_eq!(self.service.count("PATCH /tickets/T-77"), 1);
    }
}
