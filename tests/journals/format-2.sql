SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA {schema};
CREATE FUNCTION {schema}.wait_for_the_disk() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    RETURN NULL;
END $$;
CREATE TABLE {schema}.answers (
    run bigint NOT NULL,
    approval text NOT NULL,
    answer text NOT NULL
);
CREATE TABLE {schema}.calls (
    serial bigint NOT NULL,
    run bigint NOT NULL,
    slot text NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    ended_at bigint NOT NULL,
    line text NOT NULL
);
ALTER TABLE {schema}.calls ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME {schema}.calls_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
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
    lease_ends_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    lease_length double precision,
    resumer text,
    due_at timestamp with time zone,
    marks bigint DEFAULT 0 NOT NULL,
    tries integer DEFAULT 0 NOT NULL,
    conversation text,
    place bigint
);
ALTER TABLE {schema}.runs ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME {schema}.runs_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE {schema}.waits (
    serial bigint NOT NULL,
    run bigint NOT NULL,
    id text NOT NULL,
    is_open boolean DEFAULT true NOT NULL,
    expires_at bigint,
    wait text NOT NULL
);
ALTER TABLE {schema}.waits ALTER COLUMN serial ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME {schema}.waits_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO {schema}.answers VALUES (3, '1.0-4d621a3b', '{"decision":{"deny":"too little"},"at":1798702640031}');
INSERT INTO {schema}.answers VALUES (3, '1.1-ebd97ca5', '{"decision":"approve","at":1798702640121}');
INSERT INTO {schema}.answers VALUES (4, '1.0-adfeddda', '{"decision":{"abort":"fraud"},"at":1798702640164}');
INSERT INTO {schema}.answers VALUES (9, '1.0_4-98a7e9f3', '{"decision":{"approve_with":"{\"cents\":30,\"card\":\"[secret]\"}"},"by":"finance","at":1798702640557}');
INSERT INTO {schema}.answers VALUES (10, '1.0-3dafa187', '{"decision":{"value":"7"},"at":1798702640715}');
INSERT INTO {schema}.answers VALUES (10, '1.0-3dafa187 0d49be61226f44979e7a78883e880d6f9aaa8e2e9c4cd8c78d034aee0fb56e86', '{"decision":{"value":"8"},"at":1798702640747}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (1, 1, '1.0', '{"tool":"reserve","status":"success","effects":["write"]}', 1798702639712, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"reserve","status":"success","effects":["write"]},"started_at":1798702639684,"duration":{"secs":0,"nanos":28883308},"attempts":2,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (3, 1, '1.2', '{"tool":"nonsense","status":"invalid","effects":null}', 1798702639762, '{"slot":{"iteration":1,"position":2},"kind":{"tool":"nonsense","status":"invalid","effects":null},"started_at":1798702639762,"duration":{"secs":0,"nanos":0},"attempts":0,"repairs":0,"arguments":null,"error":"there is no tool named \"nonsense\". The tools, nearest first: reserve, guess, look, charge, ship, sign_in, label, mail, pay"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (4, 1, '1.3', '{"tool":"pay","status":"invalid","effects":null}', 1798702639762, '{"slot":{"iteration":1,"position":3},"kind":{"tool":"pay","status":"invalid","effects":null},"started_at":1798702639762,"duration":{"secs":0,"nanos":0},"attempts":0,"repairs":0,"arguments":"{}","error":"invalid arguments:\n- /amount: required, but missing; expected an integer"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (5, 1, '1.4', '{"tool":"mail","status":"invalid","effects":null}', 1798702639762, '{"slot":{"iteration":1,"position":4},"kind":{"tool":"mail","status":"invalid","effects":null},"started_at":1798702639762,"duration":{"secs":0,"nanos":0},"attempts":0,"repairs":0,"arguments":null,"error":"cut off"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (6, 1, '1.5', '{"tool":"label","status":"success","effects":["read"]}', 1798702639765, '{"slot":{"iteration":1,"position":5},"kind":{"tool":"label","status":"success","effects":["read"]},"started_at":1798702639762,"duration":{"secs":0,"nanos":3342522},"attempts":1,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (7, 1, '2.0', '{"tool":"label","status":"success","effects":["read"]}', 1798702639774, '{"slot":{"iteration":2,"position":0},"kind":{"tool":"label","status":"success","effects":["read"]},"started_at":1798702639774,"duration":{"secs":0,"nanos":143119},"attempts":0,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (2, 1, '1.1', '{"tool":"ship","status":"success","effects":["write"]}', 1798702639810, '{"slot":{"iteration":1,"position":1},"kind":{"tool":"ship","status":"success","effects":["write"]},"started_at":1798702639787,"duration":{"secs":0,"nanos":23990150},"attempts":2,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (9, 2, '1.0', '{"tool":"reserve","status":"success","effects":["write"]}', 1798702639846, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"reserve","status":"success","effects":["write"]},"started_at":1798702639838,"duration":{"secs":0,"nanos":8876343},"attempts":1,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (10, 2, '1.1', '{"tool":"charge","status":"success","effects":["write"]}', 1798702639870, '{"slot":{"iteration":1,"position":1},"kind":{"tool":"charge","status":"success","effects":["write"]},"started_at":1798702639859,"duration":{"secs":0,"nanos":11279054},"attempts":1,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (11, 2, '1.2', '{"tool":"mail","status":"success","effects":["write"]}', 1798702639903, '{"slot":{"iteration":1,"position":2},"kind":{"tool":"mail","status":"success","effects":["write"]},"started_at":1798702639890,"duration":{"secs":0,"nanos":13570294},"attempts":1,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (12, 3, '1.0', '{"tool":"pay","status":"denied","effects":["write"]}', 1798702640099, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"pay","status":"denied","effects":["write"]},"started_at":1798702640099,"duration":{"secs":0,"nanos":0},"attempts":0,"repairs":0,"arguments":"{\"amount\":1}","error":"denied: too little"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (13, 4, '1.0', '{"tool":"pay","status":"denied","effects":["write"]}', 1798702640190, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"pay","status":"denied","effects":["write"]},"started_at":1798702640190,"duration":{"secs":0,"nanos":0},"attempts":0,"repairs":0,"arguments":"{\"amount\":9}","error":"denied: the run was aborted: fraud"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (15, 5, '1.1', '{"tool":"guess","status":"failed","effects":[]}', 1798702640288, '{"slot":{"iteration":1,"position":1},"kind":{"tool":"guess","status":"failed","effects":[]},"started_at":1798702640274,"duration":{"secs":0,"nanos":14637185},"attempts":1,"repairs":0,"arguments":"{}","error":"no idea"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (14, 5, '1.0', '{"tool":"mail","status":"success","effects":["write"]}', 1798702640264, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"mail","status":"success","effects":["write"]},"started_at":1798702640255,"duration":{"secs":0,"nanos":9580018},"attempts":1,"repairs":0,"arguments":"{}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (17, 9, '1.0/3', '{"tool":"book","status":"success","effects":["write"]}', 1798702640531, '{"slot":{"iteration":1,"position":0,"inner":[3]},"kind":{"tool":"book","status":"success","effects":["write"]},"started_at":1798702640517,"duration":{"secs":0,"nanos":14582624},"attempts":1,"repairs":0,"arguments":"{\"item\":\"pickup\",\"callback\":\"[secret]\"}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (18, 9, '1.0/4', '{"tool":"refund","status":"success","effects":["write"]}', 1798702640607, '{"slot":{"iteration":1,"position":0,"inner":[4]},"kind":{"tool":"refund","status":"success","effects":["write"]},"started_at":1798702640593,"duration":{"secs":0,"nanos":14240790},"attempts":1,"repairs":0,"arguments":"{\"cents\":30,\"card\":\"[secret]\"}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (19, 11, '1.0', '{"tool":"fatal","status":"failed","effects":["read","write"]}', 1798702640792, '{"slot":{"iteration":1,"position":0},"kind":{"tool":"fatal","status":"failed","effects":["read","write"]},"started_at":1798702640792,"duration":{"secs":0,"nanos":317048},"attempts":1,"repairs":0,"arguments":"{}","error":"fraud"}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (20, 12, '1.0/1', '{"tool":"book","status":"success","effects":["write"]}', 1798702641063, '{"slot":{"iteration":1,"position":0,"inner":[1]},"kind":{"tool":"book","status":"success","effects":["write"]},"started_at":1798702641055,"duration":{"secs":0,"nanos":8048978},"attempts":1,"repairs":0,"arguments":"{\"item\":\"a\",\"callback\":null}","error":null}');
INSERT INTO {schema}.calls OVERRIDING SYSTEM VALUE VALUES (21, 12, '1.0/2', '{"tool":"book","status":"success","effects":["write"]}', 1798702641075, '{"slot":{"iteration":1,"position":0,"inner":[2]},"kind":{"tool":"book","status":"success","effects":["write"]},"started_at":1798702641068,"duration":{"secs":0,"nanos":7221998},"attempts":1,"repairs":0,"arguments":"{\"item\":\"b\",\"callback\":null}","error":null}');
INSERT INTO {schema}.entries VALUES (1, 0, '{"at":1798702639663,"fact":{"opened":{"request":"7caeb29a8f0fbf4ca9ce5dc61f110edc20d0ee08685f4a5dd648deab6077659d","stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (1, 1, '{"at":1798702639670,"fact":{"step":{"key":"plan","json":"{\"say\":\"héllo\"}"}}}');
INSERT INTO {schema}.entries VALUES (1, 2, '{"at":1798702639684,"fact":{"turn":{"calls":[{"name":"reserve","arguments":"{}"},{"name":"ship","arguments":"{}"},{"name":"nonsense","arguments":"{}"},{"name":"pay","arguments":"{}"},{"name":"mail","arguments":"{","refusal":"cut off"},{"id":"call_1","name":"label","arguments":"{}","timeout":{"secs":9,"nanos":0}}]}}}');
INSERT INTO {schema}.entries VALUES (1, 3, '{"at":1798702639684,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"reserve","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":true,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (1, 4, '{"at":1798702639684,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798702669684}}}');
INSERT INTO {schema}.entries VALUES (1, 5, '{"at":1798702639695,"fact":{"retrying":{"slot":{"iteration":1,"position":0},"phase":"call","failure":{"status":"unknown","message":"no reply"},"in_doubt":true}}}');
INSERT INTO {schema}.entries VALUES (1, 6, '{"at":1798702639707,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":2,"deadline":1798702669707}}}');
INSERT INTO {schema}.entries VALUES (1, 7, '{"at":1798702639713,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"reserve done\""},"attempts":2,"started_at":1798702639684,"duration":{"secs":0,"nanos":28883308}}}}}');
INSERT INTO {schema}.entries VALUES (1, 8, '{"at":1798702639723,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"ship","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (1, 9, '{"at":1798702639724,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":1798702669724}}}');
INSERT INTO {schema}.entries VALUES (1, 10, '{"at":1798702639753,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"none","failure":{"status":"failed","message":"no address","causes":["an empty field"]},"attempts":1,"started_at":1798702639724,"duration":{"secs":0,"nanos":29796535}}}}}');
INSERT INTO {schema}.entries VALUES (1, 11, '{"at":1798702639762,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"nonsense","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 12, '{"at":1798702639762,"fact":{"ended":{"slot":{"iteration":1,"position":2},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"there is no tool named \"nonsense\". The tools, nearest first: reserve, guess, look, charge, ship, sign_in, label, mail, pay"},"attempts":0,"started_at":1798702639762,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 13, '{"at":1798702639762,"fact":{"screened":{"slot":{"iteration":1,"position":3},"subject":{"tool":"pay","input":"{}","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 14, '{"at":1798702639762,"fact":{"ended":{"slot":{"iteration":1,"position":3},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"invalid arguments:\n- /amount: required, but missing; expected an integer","problems":[{"pointer":"/amount","message":"required, but missing; expected an integer"}]},"attempts":0,"started_at":1798702639762,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 15, '{"at":1798702639762,"fact":{"screened":{"slot":{"iteration":1,"position":4},"subject":{"tool":"mail","shown_chars":50000},"contract":null}}}');
INSERT INTO {schema}.entries VALUES (1, 16, '{"at":1798702639762,"fact":{"ended":{"slot":{"iteration":1,"position":4},"phase":"call","ending":{"impact":"none","failure":{"status":"invalid","message":"cut off"},"attempts":0,"started_at":1798702639762,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (1, 17, '{"at":1798702639762,"fact":{"screened":{"slot":{"iteration":1,"position":5},"subject":{"tool":"label","version":"3","input":"{}","shown_chars":50000},"contract":{"version":"3","effects":["read"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (1, 18, '{"at":1798702639765,"fact":{"started":{"slot":{"iteration":1,"position":5},"phase":"call","attempt":1,"deadline":1798702648762}}}');
INSERT INTO {schema}.entries VALUES (1, 19, '{"at":1798702639766,"fact":{"ended":{"slot":{"iteration":1,"position":5},"phase":"call","ending":{"impact":"none","output":{"json":"{\"parts\":[{\"text\":\"a label\"},{\"json\":[1]},{\"image\":{\"mediaType\":\"image/png\",\"base64\":\"AQID\"}},{\"resource\":{\"uri\":\"file:///label.txt\",\"text\":\"fragile\"}}],\"details\":7}","has_parts":true},"attempts":1,"started_at":1798702639762,"duration":{"secs":0,"nanos":3342522}}}}}');
INSERT INTO {schema}.entries VALUES (1, 20, '{"at":1798702639773,"fact":{"turn":{"calls":[{"name":"label","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (1, 21, '{"at":1798702639774,"fact":{"screened":{"slot":{"iteration":2,"position":0},"subject":{"tool":"label","version":"3","input":"{}","shown_chars":50000},"contract":{"version":"3","effects":["read"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (1, 22, '{"at":1798702639774,"fact":{"ended":{"slot":{"iteration":2,"position":0},"phase":"call","ending":{"impact":"none","output":{"json":"{\"parts\":[{\"text\":\"a label\"},{\"json\":[1]},{\"image\":{\"mediaType\":\"image/png\",\"base64\":\"AQID\"}},{\"resource\":{\"uri\":\"file:///label.txt\",\"text\":\"fragile\"}}],\"details\":7}","has_parts":true},"attempts":0,"cache_hit":true,"started_at":1798702639774,"duration":{"secs":0,"nanos":143119}}}}}');
INSERT INTO {schema}.entries VALUES (1, 23, '{"at":1798702639787,"fact":{"reopened":{"slot":{"iteration":1,"position":1},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (1, 24, '{"at":1798702639787,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":2,"deadline":1798702669787}}}');
INSERT INTO {schema}.entries VALUES (1, 25, '{"at":1798702639811,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"made","output":{"json":"\"ship done\""},"attempts":2,"started_at":1798702639787,"duration":{"secs":0,"nanos":23990150}}}}}');
INSERT INTO {schema}.entries VALUES (2, 0, '{"at":1798702639837,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (2, 1, '{"at":1798702639837,"fact":{"turn":{"calls":[{"name":"reserve","arguments":"{}"},{"name":"charge","arguments":"{}"},{"name":"mail","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (2, 2, '{"at":1798702639838,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"reserve","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":true,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (2, 3, '{"at":1798702639838,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798702669838}}}');
INSERT INTO {schema}.entries VALUES (2, 4, '{"at":1798702639846,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"reserve done\""},"attempts":1,"started_at":1798702639838,"duration":{"secs":0,"nanos":8876343}}}}}');
INSERT INTO {schema}.entries VALUES (9, 25, '{"at":1798702640624,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[4]}}}}');
INSERT INTO {schema}.entries VALUES (2, 5, '{"at":1798702639859,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"charge","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (2, 6, '{"at":1798702639859,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (2, 7, '{"at":1798702639870,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"made","output":{"json":"\"charge done\""},"attempts":1,"started_at":1798702639859,"duration":{"secs":0,"nanos":11279054}}}}}');
INSERT INTO {schema}.entries VALUES (2, 8, '{"at":1798702639886,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"mail","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":true,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (2, 9, '{"at":1798702639890,"fact":{"started":{"slot":{"iteration":1,"position":2},"phase":"call","attempt":1,"deadline":1798702669890}}}');
INSERT INTO {schema}.entries VALUES (2, 10, '{"at":1798702639904,"fact":{"ended":{"slot":{"iteration":1,"position":2},"phase":"call","ending":{"impact":"made","output":{"json":"\"mail done\""},"attempts":1,"started_at":1798702639890,"duration":{"secs":0,"nanos":13570294}}}}}');
INSERT INTO {schema}.entries VALUES (2, 11, '{"at":1798702639917,"fact":"rollback_begun"}');
INSERT INTO {schema}.entries VALUES (2, 12, '{"at":1798702639922,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"undo","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (2, 13, '{"at":1798702639926,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"undo","ending":{"impact":"none","failure":{"status":"failed","message":"the bank is closed"},"attempts":1,"started_at":1798702639922,"duration":{"secs":0,"nanos":3742336}}}}}');
INSERT INTO {schema}.entries VALUES (2, 14, '{"at":1798702639934,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"undo","attempt":1,"deadline":1798702669934}}}');
INSERT INTO {schema}.entries VALUES (2, 15, '{"at":1798702639943,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"undo","ending":{"impact":"made","output":{"json":"null"},"attempts":1,"started_at":1798702639934,"duration":{"secs":0,"nanos":9036581}}}}}');
INSERT INTO {schema}.entries VALUES (2, 16, '{"at":1798702639947,"fact":"rollback_ended"}');
INSERT INTO {schema}.entries VALUES (3, 0, '{"at":1798702639972,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (3, 1, '{"at":1798702639972,"fact":{"turn":{"calls":[{"name":"pay","arguments":"{\"amount\":1}"},{"name":"sign_in","arguments":"{\"password\":\"open sesame\"}"},{"name":"pay","arguments":"{\"amount\":\"3\"}"}]}}}');
INSERT INTO {schema}.entries VALUES (3, 2, '{"at":1798702639972,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"pay","input":"{\"amount\":1}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (3, 3, '{"at":1798702639973,"fact":{"asked":{"slot":{"iteration":1,"position":0},"question":{"id":"1.0-4d621a3b","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702639973,"expires_at":4952302639973,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}}}');
INSERT INTO {schema}.entries VALUES (3, 4, '{"at":1798702639980,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"sign_in","input":"{\"password\":\"open sesame\"}","secrets":["/password"],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (3, 5, '{"at":1798702639980,"fact":{"asked":{"slot":{"iteration":1,"position":1},"question":{"id":"1.1-ebd97ca5","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702639980,"expires_at":4952302639980,"schema":{"properties":{"password":{"type":"string","x-secret":true}},"required":["password"],"type":"object","additionalProperties":false}}}}}');
INSERT INTO {schema}.entries VALUES (3, 6, '{"at":1798702640010,"fact":{"screened":{"slot":{"iteration":1,"position":2},"subject":{"tool":"pay","input":"{\"amount\":3}","repairs":[{"pointer":"/amount","kind":"decoded_string"}],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (3, 7, '{"at":1798702640011,"fact":{"asked":{"slot":{"iteration":1,"position":2},"question":{"id":"1.2-f15c3fa9","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702640010,"expires_at":4952302640010,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}}}');
INSERT INTO {schema}.entries VALUES (3, 8, '{"at":1798702640099,"fact":{"answered":{"slot":{"iteration":1,"position":0},"answer":{"decision":{"deny":"too little"},"at":1798702640031}}}}');
INSERT INTO {schema}.entries VALUES (3, 9, '{"at":1798702640099,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"none","failure":{"status":"denied","message":"denied: too little"},"attempts":0,"started_at":1798702640099,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (4, 0, '{"at":1798702640147,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (4, 1, '{"at":1798702640147,"fact":{"turn":{"calls":[{"name":"pay","arguments":"{\"amount\":9}"}]}}}');
INSERT INTO {schema}.entries VALUES (4, 2, '{"at":1798702640147,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"pay","input":"{\"amount\":9}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (4, 3, '{"at":1798702640147,"fact":{"asked":{"slot":{"iteration":1,"position":0},"question":{"id":"1.0-adfeddda","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702640147,"expires_at":4952302640147,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}}}');
INSERT INTO {schema}.entries VALUES (4, 4, '{"at":1798702640190,"fact":{"answered":{"slot":{"iteration":1,"position":0},"answer":{"decision":{"abort":"fraud"},"at":1798702640164}}}}');
INSERT INTO {schema}.entries VALUES (4, 5, '{"at":1798702640190,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"none","failure":{"status":"denied","message":"denied: the run was aborted: fraud"},"attempts":0,"started_at":1798702640190,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (5, 0, '{"at":1798702640254,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (5, 1, '{"at":1798702640254,"fact":{"turn":{"calls":[{"name":"mail","arguments":"{}"},{"name":"guess","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (5, 2, '{"at":1798702640254,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"mail","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":true,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (5, 3, '{"at":1798702640255,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":1798702670255}}}');
INSERT INTO {schema}.entries VALUES (5, 4, '{"at":1798702640264,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"in_doubt","failure":{"status":"unknown","message":"no reply"},"attempts":1,"started_at":1798702640255,"duration":{"secs":0,"nanos":9580018}}}}}');
INSERT INTO {schema}.entries VALUES (5, 5, '{"at":1798702640274,"fact":{"screened":{"slot":{"iteration":1,"position":1},"subject":{"tool":"guess","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":[],"idempotent":false,"irreversible":false,"compensates":false}}}}');
INSERT INTO {schema}.entries VALUES (5, 6, '{"at":1798702640274,"fact":{"started":{"slot":{"iteration":1,"position":1},"phase":"call","attempt":1,"deadline":1798702670274}}}');
INSERT INTO {schema}.entries VALUES (5, 7, '{"at":1798702640289,"fact":{"ended":{"slot":{"iteration":1,"position":1},"phase":"call","ending":{"impact":"may_stand","failure":{"status":"failed","message":"no idea"},"attempts":1,"may_stand":true,"started_at":1798702640274,"duration":{"secs":0,"nanos":14637185}}}}}');
INSERT INTO {schema}.entries VALUES (5, 8, '{"at":1798702640348,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"made","output":{"json":"\"sent\""},"attempts":1,"settled":true,"started_at":1798702640255,"duration":{"secs":0,"nanos":9580018}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (9, 0, '{"at":1798702640466,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (9, 1, '{"at":1798702640466,"fact":{"given":{"labels":{"user":"7"},"tools":null,"own_tools":[],"sandbox":null,"state":[],"hiding_state":0,"approver":false}}}');
INSERT INTO {schema}.entries VALUES (9, 2, '{"at":1798702640466,"fact":{"turn":{"calls":[{"name":"saga","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (9, 3, '{"at":1798702640467,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"saga","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["read","write"],"idempotent":false,"irreversible":false,"compensates":false,"resumable":true}}}}');
INSERT INTO {schema}.entries VALUES (9, 4, '{"at":1798702640467,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (9, 5, '{"at":1798702640467,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[1]},"call":{"name":"parcel","arguments":""},"role":"wait"}}}');
INSERT INTO {schema}.entries VALUES (9, 6, '{"at":1798702640478,"fact":{"asked":{"slot":{"iteration":1,"position":0,"inner":[1]},"question":{"id":"1.0_1-cfecd5eb","kind":"value","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640478,"expires_at":4954462640478,"schema":{"type":"integer","format":"uint32","minimum":0,"title":"uint32","$schema":"https://json-schema.org/draft/2020-12/schema"},"ticket":"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9"}}}}');
INSERT INTO {schema}.entries VALUES (9, 7, '{"at":1798702640494,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[1]}}}}');
INSERT INTO {schema}.entries VALUES (9, 8, '{"at":1798702640494,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[2]},"call":{"name":"plan","arguments":""},"role":"step"}}}');
INSERT INTO {schema}.entries VALUES (9, 9, '{"at":1798702640495,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"call","ending":{"impact":"none","output":{"json":"\"pickup\""},"attempts":0,"started_at":1798702640495,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (9, 10, '{"at":1798702640517,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[2]}}}}');
INSERT INTO {schema}.entries VALUES (9, 11, '{"at":1798702640517,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[3]},"call":{"name":"book","arguments":"{\"item\":\"pickup\",\"callback\":\"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9\"}"},"role":"call"}}}');
INSERT INTO {schema}.entries VALUES (9, 12, '{"at":1798702640517,"fact":{"screened":{"slot":{"iteration":1,"position":0,"inner":[3]},"subject":{"tool":"book","input":"{\"item\":\"pickup\",\"callback\":\"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9\"}","secrets":["/callback"],"secrets_elsewhere":[["[\"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9\"]",["/0"]]],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (9, 13, '{"at":1798702640518,"fact":{"started":{"slot":{"iteration":1,"position":0,"inner":[3]},"phase":"call","attempt":1,"deadline":1798702670517}}}');
INSERT INTO {schema}.entries VALUES (9, 14, '{"at":1798702640532,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[3]},"phase":"call","ending":{"impact":"made","output":{"json":"\"pickup\""},"attempts":1,"started_at":1798702640517,"duration":{"secs":0,"nanos":14582624}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (9, 15, '{"at":1798702640541,"fact":{"delivered":{"slot":{"iteration":1,"position":0,"inner":[3]},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (9, 16, '{"at":1798702640542,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[3]}}}}');
INSERT INTO {schema}.entries VALUES (9, 17, '{"at":1798702640542,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[4]},"call":{"name":"refund","arguments":"{\"cents\":80,\"card\":\"4000123412341234\"}"},"role":"call"}}}');
INSERT INTO {schema}.entries VALUES (9, 18, '{"at":1798702640542,"fact":{"screened":{"slot":{"iteration":1,"position":0,"inner":[4]},"subject":{"tool":"refund","input":"{\"cents\":80,\"card\":\"4000123412341234\"}","secrets":["/card"],"shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (9, 19, '{"at":1798702640543,"fact":{"asked":{"slot":{"iteration":1,"position":0,"inner":[4]},"question":{"id":"1.0_4-98a7e9f3","kind":"approval","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640543,"expires_at":null,"schema":{"properties":{"cents":{"type":"integer","maximum":10000,"minimum":0},"card":{"pattern":"^[0-9]+$","type":["string","null"],"x-secret":true,"default":null}},"required":["cents"],"type":"object","additionalProperties":false}}}}}');
INSERT INTO {schema}.entries VALUES (9, 20, '{"at":1798702640591,"fact":{"answered":{"slot":{"iteration":1,"position":0,"inner":[4]},"answer":{"decision":{"approve_with":"{\"cents\":30,\"card\":\"[secret]\"}"},"by":"finance","at":1798702640557}}}}');
INSERT INTO {schema}.entries VALUES (9, 21, '{"at":1798702640592,"fact":{"screened":{"slot":{"iteration":1,"position":0,"inner":[4]},"subject":{"tool":"refund","input":"{\"cents\":30,\"card\":\"4000123412341234\"}","secrets":["/card"],"asked":"{\"cents\":80,\"card\":\"[secret]\"}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (9, 22, '{"at":1798702640593,"fact":{"started":{"slot":{"iteration":1,"position":0,"inner":[4]},"phase":"call","attempt":1,"deadline":1798702670593}}}');
INSERT INTO {schema}.entries VALUES (9, 23, '{"at":1798702640607,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[4]},"phase":"call","ending":{"impact":"made","output":{"json":"30"},"attempts":1,"started_at":1798702640593,"duration":{"secs":0,"nanos":14240790}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (9, 24, '{"at":1798702640623,"fact":{"delivered":{"slot":{"iteration":1,"position":0,"inner":[4]},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (9, 26, '{"at":1798702640624,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[5]},"call":{"name":"timer","arguments":""},"role":"change"}}}');
INSERT INTO {schema}.entries VALUES (9, 27, '{"at":1798702640624,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[6]},"call":{"name":"sleep","arguments":""},"role":"sleep"}}}');
INSERT INTO {schema}.entries VALUES (9, 28, '{"at":1798702640624,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[5]},"phase":"call","ending":{"impact":"none","output":{"json":"null"},"attempts":0,"started_at":1798702640624,"duration":{"secs":0,"nanos":0}}}}}');
INSERT INTO {schema}.entries VALUES (9, 29, '{"at":1798702640624,"fact":{"asked":{"slot":{"iteration":1,"position":0,"inner":[6]},"question":{"id":"1.0_6-06ec28e3","kind":"timer","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640624,"expires_at":4954462640624}}}}');
INSERT INTO {schema}.entries VALUES (10, 0, '{"at":1798702640678,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (10, 1, '{"at":1798702640678,"fact":{"given":{"labels":{},"tools":null,"own_tools":[],"sandbox":null,"state":[],"hiding_state":0,"approver":false,"resumer":"depot"}}}');
INSERT INTO {schema}.entries VALUES (10, 2, '{"at":1798702640678,"fact":{"turn":{"calls":[{"name":"ship","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (10, 3, '{"at":1798702640679,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"ship","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (10, 4, '{"at":1798702640679,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (10, 5, '{"at":1798702640679,"fact":{"asked":{"slot":{"iteration":1,"position":0},"question":{"id":"1.0-3dafa187","kind":"value","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640679,"expires_at":null,"schema":{"type":"integer","minimum":0},"idempotency_key":"41553586e2e5e2b9126250d3400345a4c7961a8df495ebc139e7e3707031b303"}}}}');
INSERT INTO {schema}.entries VALUES (11, 0, '{"at":1798702640792,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (11, 1, '{"at":1798702640792,"fact":{"given":{"labels":{"user":"7"},"tools":null,"own_tools":[],"sandbox":null,"state":[],"hiding_state":0,"approver":false}}}');
INSERT INTO {schema}.entries VALUES (11, 2, '{"at":1798702640792,"fact":{"turn":{"calls":[{"name":"fatal","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (11, 3, '{"at":1798702640792,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"fatal","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["read","write"],"idempotent":false,"irreversible":false,"compensates":false,"resumable":true}}}}');
INSERT INTO {schema}.entries VALUES (11, 4, '{"at":1798702640792,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (11, 5, '{"at":1798702640792,"fact":{"aborted":{"slot":{"iteration":1,"position":0},"reason":"`fatal` failed: fraud"}}}');
INSERT INTO {schema}.entries VALUES (11, 6, '{"at":1798702640793,"fact":{"ended":{"slot":{"iteration":1,"position":0},"phase":"call","ending":{"impact":"none","failure":{"status":"failed","message":"fraud"},"attempts":1,"started_at":1798702640792,"duration":{"secs":0,"nanos":317048}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (12, 0, '{"at":1798702641054,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (12, 1, '{"at":1798702641054,"fact":{"given":{"labels":{"user":"7"},"tools":null,"own_tools":[],"sandbox":null,"state":[],"hiding_state":0,"approver":false}}}');
INSERT INTO {schema}.entries VALUES (12, 2, '{"at":1798702641055,"fact":{"turn":{"calls":[{"name":"failing","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (12, 3, '{"at":1798702641055,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"failing","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["read","write"],"idempotent":false,"irreversible":false,"compensates":false,"resumable":true}}}}');
INSERT INTO {schema}.entries VALUES (12, 4, '{"at":1798702641055,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.entries VALUES (12, 5, '{"at":1798702641055,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[1]},"call":{"name":"book","arguments":"{\"item\":\"a\",\"callback\":null}"},"role":"call"}}}');
INSERT INTO {schema}.entries VALUES (12, 6, '{"at":1798702641055,"fact":{"screened":{"slot":{"iteration":1,"position":0,"inner":[1]},"subject":{"tool":"book","input":"{\"item\":\"a\",\"callback\":null}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (12, 7, '{"at":1798702641055,"fact":{"started":{"slot":{"iteration":1,"position":0,"inner":[1]},"phase":"call","attempt":1,"deadline":1798702671055}}}');
INSERT INTO {schema}.entries VALUES (12, 9, '{"at":1798702641068,"fact":{"delivered":{"slot":{"iteration":1,"position":0,"inner":[1]},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (12, 10, '{"at":1798702641068,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[1]}}}}');
INSERT INTO {schema}.entries VALUES (12, 11, '{"at":1798702641068,"fact":{"inner":{"slot":{"iteration":1,"position":0,"inner":[2]},"call":{"name":"book","arguments":"{\"item\":\"b\",\"callback\":null}"},"role":"call"}}}');
INSERT INTO {schema}.entries VALUES (12, 12, '{"at":1798702641068,"fact":{"screened":{"slot":{"iteration":1,"position":0,"inner":[2]},"subject":{"tool":"book","input":"{\"item\":\"b\",\"callback\":null}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (12, 13, '{"at":1798702641068,"fact":{"started":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"call","attempt":1,"deadline":1798702671068}}}');
INSERT INTO {schema}.entries VALUES (12, 15, '{"at":1798702641083,"fact":{"delivered":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (12, 16, '{"at":1798702641084,"fact":{"returned":{"slot":{"iteration":1,"position":0,"inner":[2]}}}}');
INSERT INTO {schema}.entries VALUES (12, 17, '{"at":1798702641084,"fact":{"undoing":{"slot":{"iteration":1,"position":0},"failure":{"status":"failed","message":"sold out"}}}}');
INSERT INTO {schema}.entries VALUES (12, 19, '{"at":1798702641113,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"undo","ending":{"impact":"made","output":{"json":"null"},"attempts":1,"started_at":1798702641097,"duration":{"secs":0,"nanos":15700966}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (9, 30, '{"at":1798702640647,"fact":{"step":{"key":"ticket","json":"\"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9\""}}}');
INSERT INTO {schema}.entries VALUES (11, 7, '{"at":1798702640809,"fact":{"delivered":{"slot":{"iteration":1,"position":0},"phase":"call"}}}');
INSERT INTO {schema}.entries VALUES (12, 8, '{"at":1798702641063,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[1]},"phase":"call","ending":{"impact":"made","output":{"json":"\"a\""},"attempts":1,"started_at":1798702641055,"duration":{"secs":0,"nanos":8048978}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (12, 14, '{"at":1798702641076,"fact":{"ended":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"call","ending":{"impact":"made","output":{"json":"\"b\""},"attempts":1,"started_at":1798702641068,"duration":{"secs":0,"nanos":7221998}},"undelivered":true}}}');
INSERT INTO {schema}.entries VALUES (12, 18, '{"at":1798702641097,"fact":{"started":{"slot":{"iteration":1,"position":0,"inner":[2]},"phase":"undo","attempt":1,"deadline":1798702671097}}}');
INSERT INTO {schema}.entries VALUES (13, 0, '{"at":1798702641211,"fact":{"opened":{"request":null,"stores_given":true}}}');
INSERT INTO {schema}.entries VALUES (13, 1, '{"at":1798702641211,"fact":{"turn":{"calls":[{"name":"charge","arguments":"{}"}]}}}');
INSERT INTO {schema}.entries VALUES (13, 2, '{"at":1798702641211,"fact":{"screened":{"slot":{"iteration":1,"position":0},"subject":{"tool":"charge","input":"{}","shown_chars":50000},"contract":{"version":null,"effects":["write"],"idempotent":false,"irreversible":false,"compensates":true}}}}');
INSERT INTO {schema}.entries VALUES (13, 3, '{"at":1798702641211,"fact":{"started":{"slot":{"iteration":1,"position":0},"phase":"call","attempt":1,"deadline":null}}}');
INSERT INTO {schema}.journal_format VALUES (2);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (7, '', 'pruned', 'pruned', 0, 0, 2, 7497636952528580268, NULL, '2026-12-31 07:37:20.366271+00', '2026-12-31 07:37:20.37648+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (5, '', 'looked-into', 'settled', 2, 9, 2, -3418405537692791559, NULL, '2026-12-31 07:37:20.215965+00', '2026-12-31 07:37:20.348616+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (9, 'depot', 'returning', 'waiting', 3, 31, 1, -5076655710682864865, NULL, '2026-12-31 07:37:20.45659+00', '2026-12-31 07:37:20.644303+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (10, 'depot', 'answered', 'waiting', 1, 6, 1, 6560175259453037670, NULL, '2026-12-31 07:37:20.660735+00', '2026-12-31 07:37:20.684298+00', 30, 'depot', '2026-12-31 07:37:20.728205+00', 1, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (11, 'depot', 'fatal', 'aborted', 1, 8, 1, -1664098422274665298, NULL, '2026-12-31 07:37:20.784895+00', '2026-12-31 07:37:20.810724+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (12, 'depot', 'half-undone', 'unfinished', 3, 20, 1, 1444364997021553714, NULL, '2026-12-31 07:37:21.045815+00', '2026-12-31 07:37:21.110693+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (13, '', 'order-1', 'unfinished', 1, 4, 1, -7781804355449093346, NULL, '2026-12-31 07:37:21.189122+00', '2026-12-31 07:37:21.212631+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (3, '', 'waiting', 'waiting', 3, 10, 1, 1270638892467499042, NULL, '2026-12-31 07:37:19.95334+00', '2026-12-31 07:37:20.098312+00', 30, NULL, NULL, 1, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (4, '', 'aborted', 'aborted', 1, 6, 1, 3135178593195776838, NULL, '2026-12-31 07:37:20.142713+00', '2026-12-31 07:37:20.191877+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (2, '', 'undone', 'undo_failed', 3, 17, 1, 6936629561987619927, NULL, '2026-12-31 07:37:19.823941+00', '2026-12-31 07:37:19.949318+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.runs OVERRIDING SYSTEM VALUE VALUES (1, 'acme', 'finished', 'settled', 7, 26, 1, 492977957720506371, NULL, '2026-12-31 07:37:19.649025+00', '2026-12-31 07:37:19.811852+00', 30, NULL, NULL, 0, 0, NULL, NULL);
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (3, 3, '1.2-f15c3fa9', true, 4952302640010, '{"slot":{"iteration":1,"position":2},"call":{"tool":"pay","input":"{\"amount\":3}","repairs":[{"pointer":"/amount","kind":"decoded_string"}],"shown_chars":50000},"question":{"id":"1.2-f15c3fa9","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702640010,"expires_at":4952302640010,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (1, 3, '1.0-4d621a3b', false, 4952302639973, '{"slot":{"iteration":1,"position":0},"call":{"tool":"pay","input":"{\"amount\":1}","shown_chars":50000},"question":{"id":"1.0-4d621a3b","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702639973,"expires_at":4952302639973,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (2, 3, '1.1-ebd97ca5', false, 4952302639980, '{"slot":{"iteration":1,"position":1},"call":{"tool":"sign_in","input":"{\"password\":\"open sesame\"}","secrets":["/password"],"shown_chars":50000},"question":{"id":"1.1-ebd97ca5","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702639980,"expires_at":4952302639980,"schema":{"properties":{"password":{"type":"string","x-secret":true}},"required":["password"],"type":"object","additionalProperties":false}}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (4, 4, '1.0-adfeddda', false, 4952302640147, '{"slot":{"iteration":1,"position":0},"call":{"tool":"pay","input":"{\"amount\":9}","shown_chars":50000},"question":{"id":"1.0-adfeddda","kind":"approval","reason":null,"agent_id":"clerk","conversation_id":null,"asked_at":1798702640147,"expires_at":4952302640147,"schema":{"properties":{"amount":{"type":"integer","minimum":0,"maximum":4294967295}},"required":["amount"],"type":"object","additionalProperties":false}}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (5, 9, '1.0_1-cfecd5eb', true, 4954462640478, '{"slot":{"iteration":1,"position":0,"inner":[1]},"call":{"tool":"parcel","shown_chars":50000},"question":{"id":"1.0_1-cfecd5eb","kind":"value","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640478,"expires_at":4954462640478,"schema":{"type":"integer","format":"uint32","minimum":0,"title":"uint32","$schema":"https://json-schema.org/draft/2020-12/schema"},"ticket":"WyJkZXBvdCIsInJldHVybmluZyIsIjEuMF8xLWNmZWNkNWViIl0.1951a7c2ead8db3f77e437c6ac331fb9"}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (6, 9, '1.0_4-98a7e9f3', false, NULL, '{"slot":{"iteration":1,"position":0,"inner":[4]},"call":{"tool":"refund","input":"{\"cents\":80,\"card\":\"4000123412341234\"}","secrets":["/card"],"shown_chars":50000},"question":{"id":"1.0_4-98a7e9f3","kind":"approval","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640543,"expires_at":null,"schema":{"properties":{"cents":{"type":"integer","maximum":10000,"minimum":0},"card":{"pattern":"^[0-9]+$","type":["string","null"],"x-secret":true,"default":null}},"required":["cents"],"type":"object","additionalProperties":false}}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (7, 9, '1.0_6-06ec28e3', true, 4954462640624, '{"slot":{"iteration":1,"position":0,"inner":[6]},"call":{"tool":"sleep","shown_chars":50000},"question":{"id":"1.0_6-06ec28e3","kind":"timer","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640624,"expires_at":4954462640624}}');
INSERT INTO {schema}.waits OVERRIDING SYSTEM VALUE VALUES (8, 10, '1.0-3dafa187', false, NULL, '{"slot":{"iteration":1,"position":0},"call":{"tool":"ship","input":"{}","shown_chars":50000},"question":{"id":"1.0-3dafa187","kind":"value","reason":null,"agent_id":null,"conversation_id":null,"asked_at":1798702640679,"expires_at":null,"schema":{"type":"integer","minimum":0},"idempotency_key":"41553586e2e5e2b9126250d3400345a4c7961a8df495ebc139e7e3707031b303"}}');
SELECT pg_catalog.setval('{schema}.calls_serial_seq', 21, true);
SELECT pg_catalog.setval('{schema}.runs_serial_seq', 13, true);
SELECT pg_catalog.setval('{schema}.waits_serial_seq', 8, true);
ALTER TABLE ONLY {schema}.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (run, approval);
ALTER TABLE ONLY {schema}.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (run, slot);
ALTER TABLE ONLY {schema}.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (run, "position");
ALTER TABLE ONLY {schema}.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY {schema}.runs
    ADD CONSTRAINT runs_scope_id_key UNIQUE (scope, id);
ALTER TABLE ONLY {schema}.waits
    ADD CONSTRAINT waits_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY {schema}.waits
    ADD CONSTRAINT waits_run_id_key UNIQUE (run, id);
CREATE INDEX calls_by_kind ON {schema}.calls USING btree (kind, ended_at, serial);
CREATE INDEX calls_by_time ON {schema}.calls USING btree (ended_at, serial) WHERE (serial > 0);
CREATE INDEX due_runs ON {schema}.runs USING btree (resumer, due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX open_waits ON {schema}.waits USING btree (serial) WHERE is_open;
CREATE UNIQUE INDEX runs_by_conversation ON {schema}.runs USING btree (scope, conversation, place) WHERE (conversation IS NOT NULL);
CREATE INDEX runs_by_scope ON {schema}.runs USING btree (scope, serial);
CREATE INDEX runs_by_status ON {schema}.runs USING btree (status, serial);
CREATE INDEX runs_with_a_lease ON {schema}.runs USING btree (serial) WHERE (lease_ends_at IS NOT NULL);
CREATE TRIGGER durable BEFORE INSERT OR UPDATE ON {schema}.answers FOR EACH STATEMENT EXECUTE FUNCTION {schema}.wait_for_the_disk();
CREATE TRIGGER durable BEFORE INSERT OR UPDATE ON {schema}.runs FOR EACH STATEMENT EXECUTE FUNCTION {schema}.wait_for_the_disk();
ALTER TABLE ONLY {schema}.answers
    ADD CONSTRAINT answers_run_fkey FOREIGN KEY (run) REFERENCES {schema}.runs(serial);
ALTER TABLE ONLY {schema}.entries
    ADD CONSTRAINT entries_run_fkey FOREIGN KEY (run) REFERENCES {schema}.runs(serial);
ALTER TABLE ONLY {schema}.waits
    ADD CONSTRAINT waits_run_fkey FOREIGN KEY (run) REFERENCES {schema}.runs(serial);
