COMMIT PREPARED 'slow';

INSERT INTO orders (id, customer, state) VALUES (21, '', NULL), (22, 'Bo', 'new');
UPDATE orders SET total = total - 0.01, placed = placed + interval '60 years', sizes = '{}' WHERE id % 3 = 0;
DELETE FROM orders WHERE id IN (4, 5, 22);
UPDATE orders SET id = 105 WHERE id = 6;
INSERT INTO orders (id, customer) VALUES (5, 'back again');
BEGIN;
UPDATE orders SET paid = NULL WHERE id = 7;
DELETE FROM orders WHERE id = 7;
INSERT INTO orders (id, customer) VALUES (7, 'first');
UPDATE orders SET customer = 'second' WHERE id = 7;
COMMIT;

UPDATE lines SET quantity = quantity * 10 WHERE line = 1;
UPDATE lines SET line = 9 WHERE order_id = 2 AND line = 0;
DELETE FROM lines WHERE order_id = 3;

UPDATE notes SET version = 2;
UPDATE full_notes SET version = 2;
TRUNCATE carts;

-- Adding a column with a default changes every row, and sends no event. An incremental snapshot then brings the values.
ALTER TABLE orders ADD COLUMN due date DEFAULT '2027-01-31';
UPDATE orders SET due = NULL WHERE id = 8;
INSERT INTO signals VALUES ('1', 'execute-snapshot', '{"data-collections": ["public.orders"]}');
