-- One row. A restore or an import draws a new edition, by which a writer knows that the other tables
-- are no longer those that it opened. A counter would start again in a new database.
CREATE TABLE journal (edition text NOT NULL DEFAULT gen_random_uuid());
INSERT INTO journal DEFAULT VALUES;
