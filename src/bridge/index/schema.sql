-- All of this follows from the journal.

create table threads (
    id integer primary key,
    -- The last record that was read, by its position and its time.
    last integer not null,
    updated integer not null,
    -- Null if it is idle.
    activity text,
    title text not null,
    -- What reading on from there needs, as JSON.
    notes text not null
);
create index on_the_board on threads (activity, updated) where activity is not null;
create index latest on threads (updated);

-- Each turn is added to three rows: its thread's for the day, its thread's for the month, and the day's own, whose
-- thread is 0. So no question about a month reads a row for each thread.
create table usage (
    period text not null,
    thread integer not null,
    project text not null,
    agent text not null,
    person text not null,
    turns integer not null,
    -- How many of those reported their tokens, and their cost.
    counted integer not null,
    priced integer not null,
    input integer not null,
    output integer not null,
    cost integer not null,
    primary key (thread, period, project, agent, person)
) without rowid;
create index heaviest on usage (period, input + output);

-- Each person's latest name.
create table people (id text primary key, name text not null, seen integer not null);

create table quotas (
    project text,
    agent text,
    minutes integer,
    used_percent integer,
    resets integer,
    reported integer,
    primary key (project, agent, minutes)
);

create table passages (id integer primary key, thread integer not null, seq integer not null, kind text not null, at integer not null);
create index passages_of_a_thread on passages (thread);
-- By the id of their passage.
create virtual table words using fts5 (text, tokenize = 'unicode61 remove_diacritics 2');
insert into words (words, rank) values ('secure-delete', 1);
