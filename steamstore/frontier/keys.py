"""Every Redis key. All begin with `steamstore:`, all expire, and times are milliseconds on Redis's clock.

A queue, under `DAY:NAME:`. A job's is named `job:RUN`, under the day that the job was made

    queue      zset    waiting requests as JSON, best first
    seen       set     fingerprints of all that was ever queued
    leases     zset    requests that are out, or waiting to be retried, by the time that they return
    holders    hash    request -> "worker score"; the worker is "-" while it waits for a retry
    deaths     hash    request -> workers that died holding it
    suspects   zset    quarantined requests: workers died holding them, so each worker takes one at most
    attempts   hash    request -> failed attempts
    aside      hash    dead letters: request -> why it was given up
    order      string  a counter that keeps equal priorities first in, first out
    epoch      string  its database's mark and a random word; if it changes, Redis has lost the queue

Rows of one kind

    reserved:KIND:ID         string  valueless; the row is reserved while it lives
    reservations:KIND        zset    ids by the time that their reservation ends
    reservations:KIND:holders  hash  id -> worker; an entry that outlives its reservation marks a death
    DAY:KIND:row-deaths      hash    id -> workers that died holding it

The request budget

    budget:EGRESS            hash    the latest pause: `until`, `length`, and the slowdown `slow` after it
    budget:EGRESS:LANE       string  the time of the lane's next free turn, in microseconds
    budget:EGRESS@HOST       hash    the same for a host other than Steam's, with its one lane `:all`
    pace:CLASS:HOST          hash    a class's delay: shut `until` when, and the `holder` of the request in it
    DAY:spent:EGRESS         hash    spider -> requests taken
    DAY:api                  hash    calls -> requests to the API host, from every egress

Feeds. The list NAME and its dead letters NAME:aside have no prefix. Of these keys, only the leases expire.

    list:NAME:members        set     digests of the name and content of every member pushed
    list:NAME:zips:FEED      set     names of the finished zips of one index
    list:NAME:lease:FEED:ZIP string  the worker that holds the zip
    list:NAME:taken          list    entries that the consumer has yet to commit
    list:NAME:consumer       string  the lease of the one consumer

The fleet

    workers                  set     ids of workers that may be alive
    workers:ID               string  a worker's latest report, as JSON
    DAY:ignored              hash    path prefix -> links outside the allowlist
"""

from datetime import date

PREFIX = "steamstore"
# A day's keys outlive the day in every time zone, and are gone before they pile up.
DAY_TTL_SECONDS = 2 * 86_400
QUEUE_PARTS = (
    "queue",
    "seen",
    "leases",
    "holders",
    "deaths",
    "suspects",
    "attempts",
    "aside",
    "order",
    "epoch",
)


def key(*parts: str | int | date) -> str:
    return ":".join(map(str, (PREFIX, *parts)))
