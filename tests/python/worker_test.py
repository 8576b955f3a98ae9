"""What a handler can do, and what becomes of its job."""

import asyncio
import os
import signal
import threading
import time
import warnings
from datetime import timedelta
from typing import Any

from support import PATIENCE, START, Case, RealServer, both, eventually

import delayq

DAY = timedelta(days=1)


def raising(error: BaseException) -> Any:
    async def handler(_: Any) -> None:
        raise error

    return handler


async def echo(job: Any) -> Any:
    return job.payload


class Tests:
    async def test_three_days_later(self) -> None:
        async def describe(job: Any) -> Any:
            return [job.queue, job.id, job.payload, job.attempt, job.due.isoformat()]

        worker = self.worker(self.mail, describe)
        await self.mail.enqueue({"a": 1}, id="x", delay=3 * DAY, keep=DAY)
        self.server.advance(3 * DAY - timedelta(milliseconds=1))
        self.assertEqual(await worker.drain(), 0)
        self.server.advance(0.001)
        self.assertEqual(await worker.drain(), 1)
        self.assertEqual(
            await self.mail.result("x"), ["mail", "x", {"a": 1}, 1, "2027-01-04T00:00:00+00:00"]
        )

    async def test_any_exception_is_recorded_as_the_error(self) -> None:
        for error in ValueError("é\udcff" * 9000), SystemError(), asyncio.CancelledError():
            id = await self.mail.enqueue(attempts=2, backoff=60)
            await self.worker(self.mail, raising(error)).drain()
            job = await self.mail.get(id)
            self.assertEqual((job.why, job.attempt), ("backoff", 1))
            self.assertIn(type(error).__name__, job.error.splitlines()[0])
        self.assertIn("in handler", job.error)

    async def test_an_error_leaves_out_the_workers_own_frames(self) -> None:
        id = await self.mail.enqueue()
        await self.worker(self.mail, raising(ValueError())).drain()
        self.assertNotIn("_worker.py", (await self.mail.get(id)).error)

    async def test_a_handler_that_has_not_done_its_work_does_not_succeed(self) -> None:
        for make, state, error in [
            (lambda _: delayq.Snooze(DAY), "delayed", "^None$"),
            (lambda _: delayq.GiveUp("no"), "dead", "GiveUp: no"),
            (lambda _: delayq.Snooze(timedelta.max), "delayed", "at most 31 years"),
            (lambda _: delayq.RateLimited(START.timestamp()), "delayed", "like a timestamp"),
            (echo, "delayed", "needs AsyncWorker" if self.threads else "an await missing"),
        ]:

            async def handler(job: Any, make: Any = make) -> Any:
                return make(job)

            id = await self.mail.enqueue()
            await self.worker(self.mail, handler).drain()
            job = await self.mail.get(id)
            self.assertEqual(job.state, state)
            self.assertRegex(str(job.error), error)
        with self.assertRaisesRegex(TypeError, "is a generator"):
            delayq.Worker(self.bare(self.mail), lambda job: (yield job))

    async def test_a_handler_that_exits_fails_only_its_job(self) -> None:
        id = await self.mail.enqueue()
        await self.worker(self.mail, raising(SystemExit(3))).drain()
        self.assertIn("SystemExit: 3", (await self.mail.get(id)).error)

    async def test_give_up(self) -> None:
        id = await self.mail.enqueue(keep=DAY)
        await self.worker(self.mail, raising(delayq.GiveUp("no such user"))).drain()
        with self.assertRaisesRegex(delayq.JobFailed, "is dead: GiveUp: no such user"):
            await self.mail.result(id)
        self.assertEqual(await self.mail.retry(id), 1)

    async def test_snooze_and_rate_limited(self) -> None:
        for group, error, paused in ("a", delayq.Snooze(DAY), 0), ("b", delayq.RateLimited(DAY), 1):
            id = await self.mail.enqueue(group=group)
            await self.worker(self.mail, raising(error)).drain()
            job = await self.mail.get(id)
            self.assertEqual((job.attempt, job.error, job.fields["remaining"]), (0, None, 86400000))
            self.assertEqual((await self.mail.stats(group))["paused"], paused)

    async def test_a_payload_that_is_not_json_dies_with_the_cause(self) -> None:
        await self.mail.call("ENQUEUE", "hello", "ID", "text")
        await self.mail.call("ENQUEUE", '\ufeff"hello"\r\n', "ID", "saved", "KEEP", "1h")
        await self.worker(self.mail, echo).drain()
        self.assertIn("cannot decode", (await self.reaches(self.mail, "text", "dead")).error)
        self.assertEqual(await self.mail.result("saved"), "hello")

    async def test_a_result_that_cannot_be_kept_does_not_repeat_the_job(self) -> None:
        async def handler(job: Any) -> Any:
            if job.payload == 9001:
                job.follow_up("next")
            return "x" * job.payload or {1}

        ids = await self.mail.enqueue_many([0, 9000, 9001, 20_000_000], keep=DAY)
        await asyncio.wait_for(self.worker(self.mail, handler).drain(), PATIENCE)
        self.assertEqual([await self.mail.result(id, 0) for id in ids], [None] * 4)
        self.assertEqual(sum("is left out" in line for line in self.logged), 4)
        self.assertEqual(await self.queue("next").call("QLEN"), 1)

    async def test_a_follow_up_that_comes_too_late_is_refused(self) -> None:
        jobs = []

        async def handler(job: Any) -> None:
            jobs.append(job)

        await self.mail.enqueue()
        await self.worker(self.mail, handler).drain()
        with self.assertRaisesRegex(RuntimeError, "already ended"):
            jobs[0].follow_up("mail")

    async def test_progress_outlasts_a_failed_attempt(self) -> None:
        async def handler(job: Any) -> Any:
            if saved := (await job.info()).progress:
                return saved
            await job.save_progress({"row": 40})
            raise OSError

        id = await self.mail.enqueue(backoff=0, keep=DAY)
        self.assertEqual(await self.worker(self.mail, handler).drain(), 2)
        self.assertEqual(await self.mail.result(id), {"row": 40})

    async def test_follow_ups_come_with_the_ack_or_not_at_all(self) -> None:
        ship = self.queue("ship", codec=delayq.TEXT)
        await ship.configure(max_len=1)

        async def handler(job: Any) -> None:
            job.follow_up("mail", id=job.id if job.id == "good" else None, delay=DAY)
            job.follow_up(self.bare(ship), job.id, id=job.id)
            if job.id == "fails":
                raise OSError

        await self.mail.enqueue_many([delayq.NewJob(id=id) for id in ("fails", "good", "full")])
        await self.worker(self.mail, handler).drain()
        self.assertEqual((await ship.get("good")).fields["payload"], b"good")
        self.assertEqual((await self.mail.get("good")).due, START + DAY)
        self.assertRegex((await self.mail.get("full")).error, "follow-ups.*FULL")
        self.assertEqual((await self.mail.call("QLEN"), await ship.call("QLEN")), (3, 1))

    async def test_a_handler_adds_children_and_reads_their_results(self) -> None:
        async def handler(job: Any) -> Any:
            if job.queue == "square":
                return job.payload**2
            if children := await job.children():
                return sum(child.result for child in children)
            for number in range(job.payload):
                job.add_child("square", number)
            return None

        id = await self.mail.enqueue(250, keep=DAY)
        self.assertEqual(await self.worker([self.mail, "square"], handler).drain(), 252)
        self.assertEqual(await self.mail.result(id), 5177125)

    async def test_it_holds_as_many_jobs_as_it_has_slots(self) -> None:
        started, go = [], threading.Event()

        async def handler(job: Any) -> None:
            started.append(job.id)
            while not go.is_set():
                await job.sleep(0.005)

        await self.mail.enqueue_many(range(10))
        self.start(self.mail, handler, concurrency=3)
        await eventually(lambda: len(started) >= 3)
        await asyncio.sleep(0.05)
        self.assertEqual((len(started), (await self.mail.stats())["leased"]), (3, 3))
        go.set()
        await eventually(lambda: len(set(started)) == 10)

    async def test_fair_serves_queues_in_turn(self) -> None:
        order = []

        async def handler(job: Any) -> None:
            order.append(job.queue)

        for fair, expected in (False, "aabb"), (True, "abab"):
            queues = [self.queue(f"{name}{fair}") for name in "ab"]
            for queue in queues:
                await queue.enqueue_many([1, 2])
            order.clear()
            await self.worker(queues, handler, fair=fair).drain()
            self.assertEqual("".join(name[0] for name in order), expected)

    async def test_a_slow_handler_keeps_its_lease(self) -> None:
        async def handler(job: Any) -> int:
            await job.sleep(2)
            return job.attempt

        mail = self.queue("mail", client=self.owning(RealServer()).url)
        self.start(mail, handler, concurrency=2, lease=1.5)
        id = await mail.enqueue(keep=DAY, backoff=0)
        self.assertEqual(await mail.result(id, PATIENCE), 1)
        self.assertEqual((await mail.stats())["total_failed"], 0)

    async def test_a_handler_hears_of_a_cancel(self) -> None:
        heard = []

        async def handler(job: Any) -> None:
            try:
                await job.sleep(DAY)
            finally:
                heard.append(job.cancelled)

        self.start(self.mail, handler, lease=0.3)
        await self.mail.cancel(
            (await self.reaches(self.mail, await self.mail.enqueue(), "leased")).id
        )
        self.assertEqual(await eventually(lambda: heard), [True])
        self.assertEqual(self.logged, [])

    async def test_a_stop_finishes_jobs_within_the_grace_and_hands_back_the_rest(self) -> None:
        started, go = [], threading.Event()

        async def handler(job: Any) -> None:
            started.append(job.id)
            if job.id == "deaf" and self.threads:
                time.sleep(PATIENCE)
            while job.id != "quick" or not go.is_set():
                try:
                    await job.sleep(0.005)
                except BaseException:
                    return

        ids = ["quick", "returns early", "deaf", "not taken"]
        await self.mail.enqueue_many([delayq.NewJob(id=id) for id in ids], keep=DAY)
        stop = self.start(self.mail, handler, concurrency=3, retry_for=0)
        await eventually(lambda: len(started) == 3)
        stopping = asyncio.ensure_future(stop(PATIENCE))
        await asyncio.sleep(0)
        go.set()
        await self.reaches(self.mail, "quick", "done")
        await asyncio.gather(stopping, stop(0))
        jobs = [await self.mail.get(id) for id in ids]
        self.assertEqual([job.state for job in jobs], ["done", "ready", "ready", "ready"])
        self.assertEqual([job.attempt for job in jobs[1:]], [0, 0, 0])
        self.assertEqual((len(started), self.logged), (3, []))

    async def test_an_idle_worker_leaves_no_waiter(self) -> None:
        stop = self.start(self.mail, echo)
        await self.has_waiter(self.mail)
        await stop()
        self.assertEqual(((await self.mail.stats())["waiters"], self.logged), (0, []))

    async def test_a_bad_worker_is_refused(self) -> None:
        for options in {"concurrency": 0}, {"lease": 0}, {"concurency": 2}:
            with self.assertRaisesRegex((TypeError, ValueError), next(iter(options))):
                self.worker(self.mail, echo, **options)
        with self.assertRaisesRegex(ValueError, "same client"):
            self.worker([self.mail, self.queue("other", client="unix:///nowhere")], echo)
        with self.assertRaisesRegex(TypeError, "needs AsyncWorker"):
            delayq.Worker("mail", echo, client=self.server.url)


Threads, Asyncio = both(Tests)


async def forever(_: Any) -> None:
    await asyncio.Event().wait()


class OnlyAsyncio(Case):
    threads = False

    async def test_cancelling_a_run_hands_its_job_back(self) -> None:
        running = asyncio.create_task(self.worker(self.mail, forever).run())
        job = await self.reaches(self.mail, await self.mail.enqueue(), "leased")
        running.cancel()
        with self.assertRaises(asyncio.CancelledError):
            await running
        job = await self.mail.get(job.id)
        self.assertEqual((job.state, job.attempt), ("ready", 0))

    async def test_a_process_that_a_handler_forks_ends_on_sigterm(self) -> None:
        async def handler(_: Any) -> int:
            worker.stop()
            with warnings.catch_warnings(action="ignore"):  # Of forking beside other threads.
                child = os.fork()
            if not child:
                signal.raise_signal(signal.SIGTERM)
                os._exit(0)
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

        worker = delayq.AsyncWorker(self.mail, handler)
        id = await self.mail.enqueue(keep=DAY)
        await worker.run()
        self.assertEqual(await self.mail.result(id), -signal.SIGTERM)

    async def test_a_second_signal_ends_the_grace_of_every_worker(self) -> None:
        before = signal.getsignal(signal.SIGTERM)
        workers = [delayq.AsyncWorker(self.mail, forever, grace=DAY) for _ in range(2)]
        running = asyncio.gather(*(worker.run() for worker in workers))
        for id in await self.mail.enqueue_many([1, 2]):
            await self.reaches(self.mail, id, "leased")
        signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(0.05)
        self.assertEqual((await self.mail.stats())["leased"], 2)
        signal.raise_signal(signal.SIGTERM)
        await asyncio.wait_for(running, PATIENCE)
        self.assertEqual((await self.mail.stats())["ready"], 2)
        self.assertEqual(signal.getsignal(signal.SIGTERM), before)
