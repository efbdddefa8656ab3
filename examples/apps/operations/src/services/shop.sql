CREATE TABLE IF NOT EXISTS orders (
    tenant TEXT, id TEXT, payment_status TEXT, quantity INTEGER, unit_cents INTEGER, total_cents INTEGER,
    PRIMARY KEY (tenant, id)
);
CREATE TABLE IF NOT EXISTS inventory (tenant TEXT, sku TEXT, available INTEGER, PRIMARY KEY (tenant, sku));
CREATE TABLE IF NOT EXISTS tickets (id TEXT PRIMARY KEY, status TEXT, note TEXT, version INTEGER);
CREATE TABLE IF NOT EXISTS operations (key TEXT PRIMARY KEY, request TEXT, response TEXT);

-- Two tenants share an order id, so a query that forgets the tenant gives a wrong answer.
INSERT OR IGNORE INTO orders VALUES ('abacus', 'A-1042', 'refunded', 1, 90, 90), ('acme', 'A-1042', 'paid', 3, 1250, 3750);
INSERT OR IGNORE INTO inventory VALUES ('acme', 'LAMP-7', 12);
INSERT OR IGNORE INTO tickets VALUES ('T-77', 'open', '', 1);
