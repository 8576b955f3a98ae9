"""Producing, looking and managing."""

import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import redis
import redis.asyncio
from support import START, both

import delayq
from delayq import NewJob

HOUR = timedelta(hours=1)
BERLIN = ZoneInfo("Europe/Berlin")


class Tests:
    async def test_options_reach_the_server(self) -> None:
        id = await self.mail.enqueue(
            {"to": "Zoë"},
            id="a b\udcff",
            delay=HOUR,
            priority=-3,
            group="shop",
            lease=1.5,
            attempts="unlimited",
            backoff=[60, HOUR],
            max_late=0.0001,
            keep=timedelta(days=1),
            history=2,
            paused=True,
        )
        job = await self.mail.get(id)
        self.assertEqual((job.id, job.payload, job.due), ("a b\udcff", {"to": "Zoë"}, START + HOUR))
        expected = {"priority": -3, "group": "shop", "lease": 1500, "attempts": -1, "maxlate": 1}
        expected |= {"backoff_steps": "1m,1h", "keep": 86400000, "history": 2, "paused": 1}
        self.assertEqual({name: job.fields[name] for name in expected}, expected)
        self.assertIsNone(await self.mail.enqueue("again", id=id))
        self.assertEqual(await self.mail.cancel(id), "delayed")
        self.assertIsNone(await self.mail.get(id))

    async def test_times_are_aware_or_have_a_zone(self) -> None:
        nine = datetime(2027, 3, 1, 9)
        for options in {"at": nine.replace(tzinfo=BERLIN)}, {"at": nine, "tz": BERLIN}:
            job = await self.mail.get(await self.mail.enqueue(**options))
            self.assertEqual(job.due, nine.replace(tzinfo=BERLIN))
        job = await self.mail.get(await self.mail.enqueue(at=START + timedelta(microseconds=1)))
        self.assertEqual(job.due, START + timedelta(milliseconds=1))
        for fold in 0, 1:
            twice = datetime(2027, 10, 31, 2, 30, tzinfo=BERLIN, fold=fold)
            job = await self.mail.get(await self.mail.enqueue(at=twice))
            self.assertEqual(job.due, datetime(2027, 10, 31, fold, 30, tzinfo=UTC))
        with self.assertRaisesRegex(ValueError, "at: the datetime is naive"):
            await self.mail.enqueue(at=nine)
        with self.assertRaisesRegex(ValueError, "until: the datetime is naive"):
            await self.mail.schedule("s", every=HOUR, until=nine)

    async def test_ordered_can_be_a_bool(self) -> None:
        for ordered, word in (True, "yes"), (False, "no"):
            await self.mail.configure(ordered=ordered)
            self.assertEqual((await self.mail.stats())["ordered"], word)

    async def test_what_is_no_id_is_named(self) -> None:
        for call in "result", "get", "cancel", "retry", "children":
            for id, cause in (None, "an id is taken"), (asyncio.Future(), "an await missing"):
                with self.assertRaisesRegex(TypeError, cause):
                    await getattr(self.mail, call)(id)
        with self.assertRaisesRegex(delayq.ServerError, "as long as its keep"):
            await self.mail.result("gone")

    async def test_bad_input_is_named_and_adds_nothing(self) -> None:
        for options, cause in [
            ({"dealy": 1}, "no option 'dealy'"),
            ({"delay": "5s"}, "delay: expected a timedelta"),
            ({"delay": float("nan")}, "delay: expected at most"),
            ({"delay": START.timestamp()}, "delay: .* looks like a timestamp"),
            ({"at": 1798761600}, "at: expected a datetime"),
            ({"parent": "ab"}, "parent: expected"),
            ({"payload": {1}}, "not JSON serializable"),
            ({"children": [NewJob(dealy=1)]}, "no option 'dealy'"),
            ({"children": "cat.jpg"}, "not one payload"),
            ({"children": [1], "id": "a", "replace": True}, "replace cannot"),
        ]:
            with self.assertRaisesRegex((TypeError, ValueError), cause):
                await self.mail.enqueue(**options)
        with self.assertRaisesRegex(TypeError, "not one payload"):
            await self.mail.enqueue_many({"to": "ann"})
        with self.assertRaises(TypeError):
            await self.mail.enqueue_many([1, {2}])
        with self.assertRaisesRegex(TypeError, "needs one of"):
            await self.mail.schedule("s")
        with self.assertRaisesRegex(TypeError, "goes with"):
            self.queue("mail", client=(redis.asyncio if self.threads else redis).Redis())
        with self.assertRaisesRegex(TypeError, "codec: expected"):
            self.queue("mail", codec="json")
        with self.assertRaises(ValueError) as caught:
            self.queue("mail", client="redis://:secret/1@127.0.0.1")
        self.assertNotIn("secret", str(caught.exception))
        self.assertEqual(await self.mail.call("QLEN"), 0)

    async def test_refusals_have_their_codes(self) -> None:
        await self.mail.configure(max_len=1)
        await self.mail.enqueue()
        for code, call in [
            ("FULL", self.mail.enqueue),
            ("NOJOB", lambda: self.mail.result("none")),
            ("ERR", lambda: self.mail.enqueue(priority=5000)),
        ]:
            with self.assertRaises(delayq.ServerError) as caught:
                await call()
            self.assertEqual(caught.exception.code, code)

    async def test_bulk_keeps_order_and_tells_each_outcome(self) -> None:
        ids = await self.mail.enqueue_many(range(1500), group="g")
        self.assertEqual((len(set(ids)), (await self.mail.get(ids[1200])).payload), (1500, 1200))
        await self.mail.configure(max_len=1501)
        with self.assertRaises(delayq.BulkError) as caught:
            await self.mail.enqueue_many([NewJob(1, id="a"), NewJob(2, id="a"), 3])
        added, taken, refused = caught.exception.outcomes
        self.assertEqual((added, taken, refused.code), ("a", None, "FULL"))

    async def test_defaults_and_codecs(self) -> None:
        raw = self.queue("raw", codec=delayq.BYTES, defaults={"priority": 5, "group": "g"})
        job = await raw.get(await raw.enqueue(b"\xff\0", group=None))
        self.assertEqual((job.payload, job.fields["priority"], job.group), (b"\xff\0", 5, None))
        own = self.queue("raw", codec=delayq.Codec(bytearray, bytes))
        self.assertEqual((await own.get(await own.enqueue(b"ab"))).payload, b"ab")

    async def test_a_schedule_that_is_declared_again_keeps_its_phase(self) -> None:
        await self.mail.schedule("sweep", 1, every=HOUR, delay=HOUR)
        self.assertEqual(self.server.advance(HOUR / 2), START + HOUR / 2)
        await self.mail.schedule("sweep", 2, every=HOUR, delay=HOUR)
        job = await self.mail.get("sweep")
        self.assertEqual((job.payload, job.due), (2, START + HOUR))

    async def test_cron_and_calendar_follow_their_zone(self) -> None:
        await self.mail.schedule("digest", cron="0 8 * * *", tz=BERLIN, times=3)
        self.assertEqual((await self.mail.get("digest")).due, START + 7 * HOUR)
        await self.mail.schedule("bill", calendar="1mo", at=datetime(2026, 7, 31, 9, tzinfo=BERLIN))
        self.assertEqual((await self.mail.get("bill")).due, datetime(2027, 1, 31, 9, tzinfo=BERLIN))

    async def test_settings_and_pauses(self) -> None:
        await self.mail.configure(ordered="strict", group_rate=(100, 60), keep_dead=HOUR)
        await self.mail.configure(ordered=None)
        await self.mail.configure_group("g", concurrency=2)
        await self.mail.pause(HOUR, group="g")
        stats, group = await self.mail.stats(), await self.mail.stats("g")
        self.assertEqual((stats["ordered"], stats["grouprate"]), ("no", "100/1m"))
        self.assertEqual((stats["paused"], group["paused"], group["concurrency"]), (0, 1, 2))
        await self.mail.resume(group="g")
        self.assertEqual((await self.mail.stats("g"))["paused"], 0)

    async def test_a_result_can_time_out_or_expire(self) -> None:
        id = await self.mail.enqueue(keep=HOUR, max_late=1)
        with self.assertRaises(TimeoutError):
            await self.mail.result(id, timeout=0)
        self.server.advance(2)
        with self.assertRaisesRegex(delayq.JobFailed, "is expired"):
            await self.mail.result(id)

    async def test_a_parent_is_added_with_all_its_children_or_none(self) -> None:
        children = [1, NewJob(2, queue="resize")]
        self.assertEqual(await self.mail.enqueue(id="album", children=children), "album")
        self.assertEqual((await self.mail.get("album")).why, "children")
        self.assertIsNone(await self.mail.enqueue(id="album", children=children))
        found = {(job.queue, job.payload) for job in await self.mail.children("album")}
        self.assertEqual(found, {("mail", 1), ("resize", 2)})

        await self.queue("resize").configure(max_len=1)
        with self.assertRaisesRegex(delayq.ServerError, "FULL"):
            await self.mail.enqueue(id="other", children=children)
        self.assertEqual(await self.mail.call("QLEN"), 2)

    async def test_a_job_that_has_the_parents_id_is_left_alone(self) -> None:
        await self.mail.enqueue(id="a")
        self.assertIsNone(await self.mail.enqueue(id="a", children=[1]))
        self.assertEqual(
            ((await self.mail.get("a")).state, await self.mail.call("QLEN")), ("ready", 1)
        )
        await self.mail.configure(keep=HOUR)
        await self.mail.call("NACK", (await self.mail.call("TAKE"))[3], "DEAD")
        with self.assertRaisesRegex(delayq.ServerError, "^DEAD"):
            await self.mail.enqueue(id="a", children=[1])
        self.assertEqual(await self.mail.children("a"), [])

    async def test_children_have_children_in_their_own_queue(self) -> None:
        parts = self.queue("parts")
        children = [NewJob(1, queue="parts", children=[2, NewJob(3, id="last")])]
        await self.mail.enqueue(id="a", children=children)
        found = {job.id: job.payload for job in await parts.children("a/0")}
        self.assertEqual(
            (found, (await parts.get("a/0")).why), ({"a/0/0": 2, "last": 3}, "children")
        )
        with self.assertRaisesRegex(delayq.ServerError, "id last is taken"):
            await self.mail.enqueue(children=children)
        self.assertEqual((await self.mail.call("QLEN"), await parts.call("QLEN")), (1, 3))


Threads, Asyncio = both(Tests)
