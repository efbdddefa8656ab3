SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA {schema};
CREATE TABLE {schema}.answers (
    run bigint NOT NULL,
    approval text NOT NULL,
    answer text NOT NULL
);
CREATE TABLE {schema}.entries (
    run bigint NOT NULL,
    "position" bigint NOT NULL,
    entry text NOT NULL
);
CREATE TABLE {schema}.journal_format (
    version integer NOT NULL
);
CREATE TABLE {schema}.runs (
    serial bigint NOT NULL,
    scope text NOT NULL,
    id text NOT NULL,
    status text DEFAULT 'settled'::text NOT NULL,
    calls bigint DEFAULT 0 NOT NULL,
    length bigint DEFAULT 0 NOT NULL,
    epoch bigint DEFAULT 1 NOT NULL,
    ticket bigint NOT NULL,
    leased_until timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE {schema}.runs ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME {schema}.runs_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO {schema}.answers VALUES (3, '1.0-652f0a9a', '{"decision":{"deny":"too little"},"at":1798209925820,"token":"37063e96cfe3ea29"}');
INSERT INTO {schema}.answers VALUES (3, '1.1-12cd1a11', '{"decision":"approve","at":1798209925832,"token":"4e54b0695742885b"}');
INSERT INTO {schema}.answers VALUES (4, '1.0-4870ceb5', '{"decision":{"abort":"fraud"},"at":1798209925841,"token":"3547ff3e5c80f90a"}');
INSERT INTO {schema}.entries VALUES (1, 0, '{"at":1798209925764,"fact":{"opened":{"request":"7caeb29a8f0fbf4ca9ce5dc61f110edc20d0ee08685f4a5dd648deab6077659d"}}}');
INSERT INTO {schema}.entries VALUES (1, 1, '{"at":1798209925767,"fact":{"step":{"key":"plan","json":"{\"say\":\"héllo\"}"}}}');
INSERT INTO {schema}.entries VALUES (1, 2, '{"at":1798209925769,"fact":{"turn":{"calls":[{"name":"reserve","arguments":"{}"},{"name":"ship","arguments":"{}"},{"name":"nonsense","arguments":"{}"},{"name":"pay","arguments":"{}"},{"name":"mail","arguments":"{","refusal":"cut off"},{"id":"call_1","name":"label","arguments":"{}","timeout":{"secs":9,"nanos":0}}]}}}');
INSERT INTO {schema}.entries VALUES (1, 3, '{"at":1798209925769,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"reserve","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":true,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (1, 4, '{"at":1798209925769,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798209955769}}}');
INSERT INTO {schema}.entries VALUES (1, 5, '{"at":1798209925771,"fact":{"retrying":{"slot":{"iteration":1,"position":0},"phase":"call","failure":{"status":"unknown","message":"no reply"},"in_doubt":true}}}');
INSERT INTO {schema}.entries VALUES (1, 6, '{"at":1798209925776,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":2,"deadline":1798209955776}}}');
INSERT INTO {schema}.entries VALUES (1, 7, '{"at":1798209925778,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"reserve done\""},"attempts":2,"started_at":1798209925769,"duration":{"secs":0,"nanos":8823385}}}}}');
INSERT INTO {schema}.entries VALUES (1, 8, '{"at":1798209925779,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"ship","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (1, 9, '{"at":1798209925779,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":1798209955779}}}');
INSERT INTO {schema}.entries VALUES (1, 10, '{"at":1798209925781,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"none","failure":{"status":"failed","message":"no address","causes":["an empty field"]},"attempts":1,"started_at":1798209925779,"duration":{"secs":0,"nanos":2027872}}}}}');
INSERT INTO {schema}.entries VALUES (1, 11, '{"at":1798209925783,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"nonsense","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 12, '{"at":1798209925783,"fact":{"ended":{"slot":{"iteration":1,"position":2},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"there is no tool named \"nonsense\". The tools, nearest first: reserve, guess, look, charge, ship, sign_in, label, mail, pay"},"attempts":0,"started_at":1798209925783,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 13, '{"at":1798209925783,"fact":{"screened":{"slot":{"iteration":1,"position":3},"subject":{"tool":"pay","input":"{}","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 14, '{"at":1798209925783,"fact":{"ended":{"slot":{"iteration":1,"position":3},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"invalid arguments:\n- /amount: required, but missing; expected an integer","problems":[{"pointer":"/amount","message":"required, but missing; expected an integer"}]},"attempts":0,"started_at":1798209925783,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 15, '{"at":1798209925783,"fact":{"screened":{"slot":{"iteration":1,"position":4},"subject":{"tool":"mail","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 16, '{"at":1798209925783,"fact":{"ended":{"slot":{"iteration":1,"position":4},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"cut off"},"attempts":0,"started_at":1798209925783,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 17, '{"at":1798209925783,"fact":{"screened":{"slot":{"iteration":1,"position":5},"subject":{"tool":"label","version":"3","input":"{}","shown_chars":50000},"contract":{"version":"3","effects":["read"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (1, 18, '{"at":1798209925783,"fact":{"started":{"slot":{"iteration":1,"position":5},"phase":"call","attempt":1,"deadline":1798209934783}}}');
INSERT INTO {schema}.entries VALUES (1, 19, '{"at":1798209925783,"fact":{"ended":{"slot":{"iteration":1,"position":5},"phase":"call","ending":{"impact":"none","output":{"json":"{\"parts\":[{\"text\":\"a label\"},{\"json\":[1]},{\"image\":{\"mediaType\":\"image/png\",\"base64\":\"AQID\"}},{\"resource\":{\"uri\":\"file:///label.txt\",\"text\":\"fragile\"}}],\"details\":7}","has_parts":true},"attempts":1,"started_at":1798209925783,"duration":{"secs":0,"nanos":153718}}}}}');
INSERT INTO {schema}.entries VALUES (1, 20, '{"at":1798209925787,"fact":{"reopened":{"slot":{"iteration":1,"position":1},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (1, 21, '{"at":1798209925788,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":2,"deadline":1798209955788}}}');
INSERT INTO {schema}.entries VALUES (1, 22, '{"at":1798209925789,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"made","output":{"json":"\"ship done\""},"attempts":2,"started_at":1798209925787,"duration":{"secs":0,"nanos":2375685}}}}}');
INSERT INTO {schema}.entries VALUES (1, 23, '{"at":1798209925791,"fact":{"turn":{"calls":[{"name":"label","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (1, 24, '{"at":1798209925791,"fact":{"screened":{"slot":{"iteration":2,"position":0},"subject":{"tool":"label","version":"3","input":"{}","shown_chars":50000},"contract":{"version":"3","effects":["read"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (1, 25, '{"at":1798209925791,"fact":{"ended":{"slot":{"iteration":2,"position":0},"phase":"call","ending":{"impact":"none","output":{"json":"{\"parts\":[{\"text\":\"a label\"},{\"json\":[1]},{\"image\":{\"mediaType\":\"image/png\",\"base64\":\"AQID\"}},{\"resource\":{\"uri\":\"file:///label.txt\",\"text\":\"fragile\"}}],\"details\":7}","has_parts":true},"attempts":0,"cache_hit":true,"started_at":1798209925791,"duration":{"secs":0,"nanos":45746}}}}}');
INSERT INTO {schema}.entries VALUES (2, 0, '{"at":1798209925795,"fact":{"opened":{"request":null}}}');
INSERT INTO {schema}.entries VALUES (2, 1, '{"at":1798209925795,"fact":{"turn":{"calls":[{"name":"reserve","arguments":"{}"},{"name":"charge","arguments":"{}"},{"name":"mail","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (2, 2, '{"at":1798209925795,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"reserve","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":true,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (2, 3, '{"at":1798209925795,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798209955795}}}');
INSERT INTO {schema}.entries VALUES (2, 4, '{"at":1798209925796,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"reserve done\""},"attempts":1,"started_at":1798209925795,"duration":{"secs":0,"nanos":1250815}}}}}');
INSERT INTO {schema}.entries VALUES (2, 5, '{"at":1798209925798,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"charge","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (2, 6, '{"at":1798209925798,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (2, 7, '{"at":1798209925800,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"made","output":{"json":"\"charge done\""},"attempts":1,"started_at":1798209925798,"duration":{"secs":0,"nanos":1942723}}}}}');
INSERT INTO {schema}.entries VALUES (2, 8, '{"at":1798209925801,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"mail","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":true,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (2, 9, '{"at":1798209925801,"fact":{"started":{"slot":{"iteration":1,"position":2},"phase":"call","attempt":1,"deadline":1798209955801}}}');
INSERT INTO {schema}.entries VALUES (2, 10, '{"at":1798209925803,"fact":{"ended":{"slot":{"iteration":1,"position":2},"phase":"call","ending":{"impact":"made","output":{"json":"\"mail done\""},"attempts":1,"started_at":1798209925801,"duration":{"secs":0,"nanos":1292033}}}}}');
INSERT INTO {schema}.entries VALUES (2, 11, '{"at":1798209925804,"fact":"rollback_begun"}');
INSERT INTO {schema}.entries VALUES (2, 12, '{"at":1798209925806,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"undo","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (2, 13, '{"at":1798209925807,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"undo","ending":{"impact":"none","failure":{"status":"failed","message":"the bank is closed"},"attempts":1,"started_at":1798209925806,"duration":{"secs":0,"nanos":1241268}}}}}');
INSERT INTO {schema}.entries VALUES (2, 14, '{"at":1798209925808,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"undo","attempt":1,"deadline":1798209955808}}}');
INSERT INTO {schema}.entries VALUES (2, 15, '{"at":1798209925809,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"undo","ending":{"impact":"made","output":{"json":"null"},"attempts":1,"started_at":1798209925808,"duration":{"secs":0,"nanos":1043947}}}}}');
INSERT INTO {schema}.entries VALUES (2, 16, '{"at":1798209925811,"fact":"rollback_ended"}');
INSERT INTO {schema}.entries VALUES (3, 0, '{"at":1798209925814,"fact":{"opened":{"request":null}}}');
INSERT INTO {schema}.entries VALUES (3, 1, '{"at":1798209925814,"fact":{"turn":{"calls":[{"name":"pay","arguments":"{\"amount\":1}"},{"name":"sign_in","arguments":"{\"password\":\"open sesame\"}"},{"name":"pay","arguments":"{\"amount\":\"3\"}"}]}}}');
INSERT INTO {schema}.entries VALUES (3, 2, '{"at":1798209925814,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"pay","input":"{\"amount\":1}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (3, 3, '{"at":1798209925814,"fact":{"asked":{"slot":{"iteration":1,"position":0},"question":{"id":"1.0-652f0a9a","reason":null,"agent_id":"clerk","conversation_id":null,"expires_at":4951809925814}}}}');
INSERT INTO {schema}.entries VALUES (3, 4, '{"at":1798209925816,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"sign_in","input":"{\"password\":\"open sesame\"}","secrets":["/password"],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (3, 5, '{"at":1798209925816,"fact":{"asked":{"slot":{"iteration":1,"position":1},"question":{"id":"1.1-12cd1a11","reason":null,"agent_id":"clerk","conversation_id":null,"expires_at":4951809925816}}}}');
INSERT INTO {schema}.entries VALUES (3, 6, '{"at":1798209925817,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"pay","input":"{\"amount\":3}","repairs":[{"pointer":"/amount","kind":"decoded_string"}],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (3, 7, '{"at":1798209925817,"fact":{"asked":{"slot":{"iteration":1,"position":2},"question":{"id":"1.2-60f564f4","reason":null,"agent_id":"clerk","conversation_id":null,"expires_at":4951809925817}}}}');
INSERT INTO {schema}.entries VALUES (3, 8, '{"at":1798209925826,"fact":{"answered":{"slot":{"iteration":1,"position":0},"answer":{"decision":{"deny":"too little"},"at":1798209925820,"token":"37063e96cfe3ea29"}}}}');
INSERT INTO {schema}.entries VALUES (3, 9, '{"at":1798209925827,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"none","failure":{"status":"denied","message":"denied: too little"},"attempts":0,"started_at":1798209925827,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (4, 0, '{"at":1798209925838,"fact":{"opened":{"request":null}}}');
INSERT INTO {schema}.entries VALUES (4, 1, '{"at":1798209925838,"fact":{"turn":{"calls":[{"name":"pay","arguments":"{\"amount\":9}"}]}}}');
INSERT INTO {schema}.entries VALUES (4, 2, '{"at":1798209925838,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"pay","input":"{\"amount\":9}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (4, 3, '{"at":1798209925838,"fact":{"asked":{"slot":{"iteration":1,"position":0},"question":{"id":"1.0-4870ceb5","reason":null,"agent_id":"clerk","conversation_id":null,"expires_at":4951809925838}}}}');
INSERT INTO {schema}.entries VALUES (4, 4, '{"at":1798209925843,"fact":{"answered":{"slot":{"iteration":1,"position":0},"answer":{"decision":{"abort":"fraud"},"at":1798209925841,"token":"3547ff3e5c80f90a"}}}}');
INSERT INTO {schema}.entries VALUES (4, 5, '{"at":1798209925843,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"none","failure":{"status":"denied","message":"denied: the run was aborted: fraud"},"attempts":0,"started_at":1798209925843,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (5, 0, '{"at":1798209925846,"fact":{"opened":{"request":null}}}');
INSERT INTO {schema}.entries VALUES (5, 1, '{"at":1798209925846,"fact":{"turn":{"calls":[{"name":"mail","arguments":"{}"},{"name":"guess","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (5, 2, '{"at":1798209925846,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"mail","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":true,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (5, 3, '{"at":1798209925846,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798209955846}}}');
INSERT INTO {schema}.entries VALUES (5, 4, '{"at":1798209925847,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"in_doubt","failure":{"status":"unknown","message":"no reply"},"attempts":1,"started_at":1798209925846,"duration":{"secs":0,"nanos":1577097}}}}}');
INSERT INTO {schema}.entries VALUES (5, 5, '{"at":1798209925849,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"guess","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":[],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (5, 6, '{"at":1798209925849,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":1798209955849}}}');
INSERT INTO {schema}.entries VALUES (5, 7, '{"at":1798209925850,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"unstated","failure":{"status":"failed","message":"no idea"},"attempts":1,"started_at":1798209925849,"duration":{"secs":0,"nanos":1095484}}}}}');
INSERT INTO {schema}.entries VALUES (5, 8, '{"at":1798209925856,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"sent\""},"attempts":1,"settled":true,"started_at":1798209925846,"duration":{"secs":0,"nanos":1577097}}}}}');
INSERT INTO {schema}.entries VALUES (9, 0, '{"at":1798209925884,"fact":{"opened":{"request":null}}}');
INSERT INTO {schema}.entries VALUES (9, 1, '{"at":1798209925884,"fact":{"turn":{"calls":[{"name":"charge","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (9, 2, '{"at":1798209925884,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"charge","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (9, 3, '{"at":1798209925884,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.journal_format VALUES (1);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (5, '', 'looked-into', 'settled', 2, 9, 2, -618902280741434759, NULL, '2026-12-25 14:45:25.846519+00', '2026-12-25 14:45:25.859091+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (7, '', 'pruned', 'pruned', 0, 0, 2, 8246916202847643733, NULL, '2026-12-25 14:45:25.871814+00', '2026-12-25 14:45:25.874171+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (9, '', 'order-1', 'unfinished', 1, 4, 1, 3810923047267253468, NULL, '2026-12-25 14:45:25.883702+00', '2026-12-25 14:45:25.88907+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (3, '', 'waiting', 'waiting', 3, 10, 1, 8603961805646407593, NULL, '2026-12-25 14:45:25.814035+00', '2026-12-25 14:45:25.829037+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (4, '', 'aborted', 'aborted', 1, 6, 1, -7407388599966394741, NULL, '2026-12-25 14:45:25.836046+00', '2026-12-25 14:45:25.845777+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (2, '', 'undone', 'undo_failed', 3, 17, 1, 3236373220384962659, NULL, '2026-12-25 14:45:25.795212+00', '2026-12-25 14:45:25.812611+00');
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (1, 'acme', 'finished', 'settled', 7, 26, 1, 6370197306713278983, NULL, '2026-12-25 14:45:25.762287+00', '2026-12-25 14:45:25.794093+00');
SELECT pg_catalog.setval('{schema}.runs_serial_seq', 9, true);
ALTER TABLE ONLY {schema}.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (run, approval);
ALTER TABLE ONLY {schema}.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (run, "position");
ALTER TABLE ONLY {schema}.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY {schema}.runs
    ADD CONSTRAINT runs_scope_id_key UNIQUE (scope, id);
CREATE INDEX runs_by_scope ON {schema}.runs USING btree (scope, serial);
CREATE INDEX runs_by_status ON {schema}.runs USING btree (status, serial);
CREATE INDEX runs_with_a_lease ON {schema}.runs USING btree (serial) WHERE (leased_until IS NOT NULL);
ALTER TABLE ONLY {schema}.answers
    ADD CONSTRAINT answers_run_fkey FOREIGN KEY (run) REFERENCES {schema}.runs(serial);
ALTER TABLE ONLY {schema}.entries
    ADD CONSTRAINT entries_run_fkey FOREIGN KEY (run) REFERENCES {schema}.runs(serial);
