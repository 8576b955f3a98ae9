"""Lost replies, restarts, passwords, and the clients that can be passed in."""

import asyncio
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import redis
from support import PATIENCE, LossyProxy, RealServer, both, eventually

import delayq


async def echo(job: Any) -> Any:
    return job.payload


class Tests:
    def lossy(self, word: bytes) -> tuple[LossyProxy, Any]:
        proxy = self.owning(LossyProxy(self.owning(RealServer()).port, word))
        client = self.redis.Redis(host="127.0.0.1", port=proxy.port, retry_on_error=[OSError])
        return proxy, self.queue("mail", client=client)

    async def works(self, queue: Any) -> None:
        self.start(queue, echo)
        self.assertEqual(await queue.result(await queue.enqueue("é", keep=60), PATIENCE), "é")

    async def test_an_enqueue_without_keep_is_not_sent_again(self) -> None:
        proxy, mail = self.lossy(b"ENQUEUE")
        with self.assertRaises(delayq.OutcomeUnknown):
            await mail.enqueue()
        self.assertEqual((proxy.seen, await mail.call("QLEN")), (1, 1))

    async def test_an_enqueue_with_keep_is_sent_again_and_adds_one_job(self) -> None:
        proxy, mail = self.lossy(b"ENQUEUE")
        ids = await mail.enqueue_many([1, 2], keep=60)
        self.assertEqual([(await mail.get(id)).payload for id in ids], [1, 2])
        self.assertEqual((proxy.seen, await mail.call("QLEN")), (2, 2))

    async def test_it_is_not_sent_again_once_the_server_may_have_forgotten_it(self) -> None:
        proxy = self.owning(LossyProxy(self.owning(RealServer()).port, b"ENQUEUE"))

        def slow_to_log_in_again() -> str:
            time.sleep(0.3 * proxy.seen)
            return ""

        mail = self.queue("mail", client=proxy.url, password=slow_to_log_in_again)
        with self.assertRaises(delayq.OutcomeUnknown):
            await mail.enqueue(keep=0.3)
        self.assertEqual(proxy.seen, 1)

    async def test_a_tree_that_is_sent_again_is_taken_back_if_it_is_not_whole(self) -> None:
        for id in None, "album":
            proxy, mail = self.lossy(b"ENQUEUE")
            await mail.configure(max_len=2)
            with self.assertRaisesRegex(delayq.ServerError, "FULL"):
                await mail.enqueue(id=id, keep=60, children=[1, 2])
            self.assertEqual((proxy.seen, await mail.call("QLEN")), (2, 0))

    async def test_a_repeat_that_is_refused_does_not_deny_the_first_try(self) -> None:
        server = self.owning(RealServer())
        proxy = self.owning(LossyProxy(server.port, b"ENQUEUE"))
        admin = self.enterContext(redis.Redis("127.0.0.1", server.port))

        def fail_the_job() -> str:
            if taken := admin.execute_command("TAKE", "mail"):
                admin.execute_command("NACK", "mail", taken[3], "DEAD")
            return ""

        with self.assertRaises(delayq.OutcomeUnknown):
            await self.queue("mail", client=proxy.url, password=fail_the_job).enqueue(keep=60)
        self.assertEqual(proxy.seen, 2)

    async def test_a_silent_connection_for_leases_is_replaced_sooner_than_others(self) -> None:
        proxy = self.owning(LossyProxy(self.owning(RealServer()).port, b"EXTEND", silently=True))

        async def handler(job: Any) -> None:
            await job.sleep(PATIENCE)

        mail = self.queue("mail", client=proxy.url)
        self.start(mail, handler, lease=0.3)
        await mail.enqueue(backoff=3600)
        await eventually(lambda: proxy.seen >= 2)

    async def test_a_url_means_what_it_does_to_the_command_line(self) -> None:
        place = f"127.0.0.1:{self.owning(RealServer('--requirepass', 'pw')).port}"
        for url in [
            self.server.url.removeprefix("unix://"),
            f"redis://pw@{place}/0",
            f"redis://:pw@{place}, redis://:pw@{place}",
        ]:
            self.assertEqual(await self.queue("mail", client=url, retry_for=0).call("QLEN"), 0)
        for url, cause in [
            (f"redis://{place}/1", "no numbered databases"),
            (f"redis://{place},rediss://{place}", "the URL is not like"),
        ]:
            with self.assertRaisesRegex(ValueError, cause):
                self.queue("mail", client=url)

    async def test_a_queues_password_is_not_sent_to_a_workers_own_server(self) -> None:
        asked = []
        mail = self.queue("mail", password=lambda: asked.append(True) or "")
        await self.worker(mail, echo, client=self.owning(RealServer()).url).drain()
        self.assertEqual(asked, [])

    async def test_a_commit_whose_reply_is_lost_adds_its_follow_up_once(self) -> None:
        async def handler(job: Any) -> None:
            job.follow_up("mail", delay=3600)

        proxy, mail = self.lossy(b"GUARD")
        await mail.enqueue()
        self.assertEqual(await self.worker(mail, handler).drain(), 1)
        self.assertEqual((proxy.seen, await mail.call("QLEN")), (2, 1))

    async def test_a_restart_is_ridden_out(self) -> None:
        server = self.owning(RealServer())
        mail, other = (self.queue("mail", client=server.url) for _ in range(2))
        runs, go = [], []

        async def handler(job: Any) -> None:
            runs.append(job.payload)
            while not go:
                await job.sleep(0.005)

        self.start(mail, handler)
        first = await mail.enqueue(1, keep=60)
        await other.stats()
        await eventually(lambda: runs)
        server.kill()
        go.append(True)
        await eventually(lambda: self.has_logged("cannot answer"))
        with self.assertRaises(delayq.Unavailable):
            await self.queue("mail", client=server.url, retry_for=0).enqueue()
        second = asyncio.ensure_future(mail.enqueue(2, keep=60))
        await asyncio.to_thread(server.start)
        await mail.result(first, PATIENCE)
        await mail.result(await second, PATIENCE)
        await other.enqueue(3)  # Its idle connection was closed, which must not leave it in doubt.
        await eventually(lambda: len(runs) == 3)
        self.assertEqual(runs, [1, 2, 3])

    async def test_it_takes_nothing_that_it_cannot_answer_until_it_has_the_password(self) -> None:
        server = self.owning(RealServer("--requirepass", "old"))
        file = Path(server.home.name, "password")
        file.write_bytes(b"\xef\xbb\xbfold\r\n")
        admin = self.enterContext(redis.Redis("127.0.0.1", server.port, password="old"))
        mail = self.queue("mail", client=server.url, password=lambda: "old")
        self.start(mail, echo, password_file=file)
        await self.has_waiter(mail)
        admin.config_set("requirepass", "new")
        [responder] = [each for each in admin.client_list() if each["cmd"].lower() == "ping"]
        admin.client_kill_filter(_id=responder["id"])
        id = await mail.enqueue("hi", keep=60)
        await eventually(lambda: self.has_logged("cannot log in"))
        job = await mail.get(id)
        self.assertEqual((job.state, job.attempt), ("ready", 0))
        with self.assertRaises(delayq.LoginFailed):
            await self.queue("mail", client=server.url).stats()
        with self.assertRaisesRegex(delayq.LoginFailed, "No such file"):
            await self.queue("mail", client=server.url, password_file=f"{file}x").stats()
        file.write_text("new\n")
        self.assertEqual(await mail.result(id, PATIENCE), "hi")

    async def test_a_worker_needs_only_the_right_to_consume(self) -> None:
        users = Path(self.enterContext(tempfile.TemporaryDirectory()), "users")
        users.write_text("user w on >a@b ~* +@consume\nuser p on >p ~* +@produce\n")
        port = self.owning(RealServer("--aclfile", str(users))).port
        worker = self.queue("mail", client=f"redis://w:a%40b@127.0.0.1:{port}")
        producer = self.queue("mail", client=f"redis://p:p@127.0.0.1:{port}")
        self.start(worker, echo)
        self.assertEqual(await producer.result(await producer.enqueue(1, keep=60), PATIENCE), 1)
        with self.assertRaises(delayq.ServerError) as caught:
            await worker.enqueue()
        self.assertEqual(caught.exception.code, "NOPERM")

    async def test_a_client_that_decodes_and_has_a_short_timeout_and_a_small_pool(self) -> None:
        options = {"decode_responses": True, "socket_timeout": 0.5, "max_connections": 1}
        if redis.VERSION >= (5,):
            options["protocol"] = 3
        client = self.redis.Redis.from_url(self.owning(RealServer()).url, **options)
        mail = self.queue("mail", client=client)
        self.start(mail, echo)
        id = await mail.enqueue("é", delay=0.7, keep=60)
        self.assertEqual((await mail.result(id, PATIENCE), (await mail.get(id)).result), ("é", "é"))

    async def test_a_full_server_counts_as_away(self) -> None:
        url = self.owning(RealServer("--maxclients", "1")).url
        await self.queue("mail", client=url).stats()
        with self.assertRaises(delayq.Unavailable):
            await self.queue("mail", client=url, retry_for=0).enqueue()

    async def test_tls(self) -> None:
        home = self.enterContext(tempfile.TemporaryDirectory())
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
        command += " -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
        subprocess.run(command.split(), cwd=home, check=True, capture_output=True)
        server = self.owning(RealServer())
        server.kill()
        server.flags = ("--port", "0", "--tls-port", str(server.port), "--tls-auth-clients", "no")
        server.flags += ("--tls-cert-file", f"{home}/cert", "--tls-key-file", f"{home}/key")
        server.start()
        url = f"rediss://127.0.0.1:{server.port}"
        await self.works(self.queue("a", client=f"{url}?ssl_ca_certs={home}/cert"))
        with self.assertRaisesRegex(delayq.Unavailable, "(?i)certificate"):
            await self.queue("b", client=url, retry_for=0).stats()


Threads, Asyncio = both(Tests)
