-- The database as the snapshot finds it.
CREATE TABLE signals (id text PRIMARY KEY, type text, data text);

CREATE TABLE orders (
    id integer PRIMARY KEY, customer text NOT NULL, total numeric(10, 2), rate numeric, weight double precision, paid boolean,
    day date, opens time, placed timestamp, shipped timestamptz, token uuid, label bytea, sizes integer[], state text DEFAULT 'new'
);
INSERT INTO orders
SELECT n, 'Zoë "' || n || '"', (n - 10) * 12.34, n / 8.0, n + 0.25, n % 2 = 0,
    date '1969-12-20' + n * n, time '05:06:07' + n * interval '1 hour 0.25 s', timestamp '1969-12-31 23:00' + n * interval '17 min 1 us',
    timestamptz '2026-03-04 05:06:07+02' + n * interval '1.5 s', md5(n::text)::uuid, sha224(n::text::bytea), ARRAY[n, NULL, -n]
FROM generate_series(1, 20) n;

CREATE TABLE lines (order_id bigint, line smallint, quantity integer NOT NULL, PRIMARY KEY (order_id, line));
INSERT INTO lines SELECT n / 3, n % 3, n FROM generate_series(1, 12) n;

-- These values are too large for their row, so the log lacks them when an update leaves them alone.
CREATE TABLE notes (id integer PRIMARY KEY, version integer, body text STORAGE EXTERNAL, scan bytea STORAGE EXTERNAL,
    counts integer[] STORAGE EXTERNAL, words text[] STORAGE EXTERNAL, tokens uuid[] STORAGE EXTERNAL);
INSERT INTO notes VALUES (1, 1, repeat('x', 3000), repeat('y', 3000)::bytea,
    array_fill(7, '{800}'), array_fill('z'::text, '{800}'), array_fill(md5('')::uuid, '{200}'));
CREATE TABLE full_notes (LIKE notes INCLUDING ALL);
ALTER TABLE full_notes REPLICA IDENTITY FULL;
INSERT INTO full_notes SELECT * FROM notes;

CREATE TABLE carts (id integer PRIMARY KEY);
INSERT INTO carts VALUES (1);

-- With the slot made beforehand, the snapshot does not wait for the transaction below, which stays open across it.
CREATE PUBLICATION silt FOR ALL TABLES;
SELECT pg_create_logical_replication_slot('silt', 'pgoutput');
BEGIN;
UPDATE orders SET customer = 'across the snapshot' WHERE id = 20;
PREPARE TRANSACTION 'slow';
