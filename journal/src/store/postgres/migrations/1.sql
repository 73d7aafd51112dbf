-- Heads and records are the same bytes as in the embedded store. The other columns of a head repeat
-- what queries need of it.
CREATE TABLE heads (
    stream    bigint PRIMARY KEY,
    head      bytea NOT NULL,
    wake      bigint,
    host      text,
    is_moving boolean NOT NULL
);
CREATE INDEX ON heads (wake) WHERE wake IS NOT NULL;

CREATE TABLE events (
    stream bigint,
    seq    bigint,
    record bytea NOT NULL,
    PRIMARY KEY (stream, seq)
);

-- A cause or a name can be longer than an index entry, so its digest is the key.
CREATE TABLE receipts (
    cause  bytea NOT NULL,
    digest bytea GENERATED ALWAYS AS (sha256(cause)) STORED PRIMARY KEY,
    stream bigint NOT NULL,
    seq    bigint NOT NULL
);
CREATE INDEX ON receipts (stream) WHERE stream <> 0;

CREATE TABLE notes (
    name   bytea NOT NULL,
    digest bytea GENERATED ALWAYS AS (sha256(name)) STORED PRIMARY KEY,
    value  bigint NOT NULL
);

-- Attachments, so that a message admitted by one host can run on another.
CREATE TABLE files (
    stream  bigint,
    hash    text,
    content bytea NOT NULL,
    PRIMARY KEY (stream, hash)
);

CREATE TABLE hosts (
    name         text PRIMARY KEY,
    installation text NOT NULL DEFAULT '',
    profile      bytea NOT NULL DEFAULT '',
    joined       timestamptz NOT NULL DEFAULT clock_timestamp(),
    held_since   timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires      timestamptz NOT NULL DEFAULT clock_timestamp()
);
