-- One row: how often a restore or an import has replaced the other tables.
CREATE TABLE journal (loads bigint NOT NULL);
INSERT INTO journal VALUES (0);
