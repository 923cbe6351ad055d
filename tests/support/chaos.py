"""Writers and readers at work while processes are killed and paused, then the reckoning.

The seed fixes the faults and the writes. How they interleave is up to the machine.
"""

import asyncio
import itertools
import json
import random
import re
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import nats.errors
import psutil

from memlane import marker
from memlane.errors import MemlaneError, Unavailable
from memlane.publishing import append_bytes
from memlane.redaction import redact
from memlane_cli.stack import process_list
from memlane_core.log.records import decode
from memlane_core.log.stream import Log
from memlane_core.transport.discovery import live_workers
from memlane_schemas import subjects
from memlane_schemas.operations import OPERATIONS
from tests.support.remains import assert_equal_to_replay, holding
from tests.support.stack import eventually

WORKERS = ("ingest", "recall", "scheduler")
VICTIMS = ("ingest", process_list.SERVER, *WORKERS)
# Two on each of two shards.
SPACES = ("ada", "bo", "cy", "flo")
# Each fault can make an erasure start again, so faults wait for a call that is this old. A call
# that hangs then fails the run, where the next kill would have freed it.
_OVERDUE_SECONDS = 60
_CREDENTIAL = "DB_PASSWORD=zqhunter22x"
_NAMES = {operation.summary: name for name, operation in OPERATIONS.items()}


class Chaos:
    def __init__(self, stack, seed, cluster=None, long_pauses=False, victims=VICTIMS, model=None):
        """With `model`, a stand-in server, the stack must have an assistant."""
        self._model = model
        self._holding = defaultdict(list)
        self.counts = Counter()
        self.waits = {}
        """For each operation, its longest call: seconds, tries, and the faults meanwhile."""
        self._stack, self._cluster, self._seed = stack, cluster, seed
        self._victims = victims
        self._pauses = (0.3, 1, 2, 12) if long_pauses else (0.3, 1, 2)
        self._turns = defaultdict(list)
        self._memories = defaultdict(list)
        self._lines = defaultdict(list)
        self._unanswered = []
        self._going = True

    @property
    def written(self):
        texts = (*self._turns.values(), *self._memories.values(), *self._lines.values())
        return sum(map(len, texts))

    async def run(self, kills, slowness=1):
        """`slowness` divides the rate of writes."""
        self._slowness = slowness
        async with await self._stack.connect(subjects.ALL) as self._memlane:
            for name in WORKERS:
                await eventually(partial(self._serving, name), 300)
            clients = [self._memlane.using(space) for space in SPACES]
            jobs = [
                (await each.add_job(kind="upkeep", every=self._slowness)).id for each in clients
            ]
            works = (self._talk, self._publish, self._command, self._correct)
            works += (self._read, self._erase)
            async with asyncio.TaskGroup() as tasks:
                if self._model:
                    tasks.create_task(self._erase_under_answers(random.Random(self._seed)))
                for client in clients:
                    for work in works:
                        chance = random.Random(f"{self._seed} {client.space} {work.__name__}")
                        tasks.create_task(work(client, chance))
                try:
                    await self._do_harm(random.Random(self._seed), kills, tasks)
                finally:
                    self._going = False
            for client, job in zip(clients, jobs, strict=True):
                await self._insist(client.pause_job, job)
            await self._reckon()
        return self.counts

    async def _insist(self, call, *values, **fields):
        """Only `Unavailable` may come of a fault, and not for long."""
        name = _NAMES.get(call.__doc__, call.__name__)
        started, tries, faults = time.monotonic(), 1, self.counts["faults"]
        self._unanswered.append(started)
        async with asyncio.timeout(400):
            while True:
                with suppress(Unavailable):
                    reply = await call(*values, **fields)
                    break
                tries += 1
                await asyncio.sleep(0.2)
        self._unanswered.remove(started)
        self.counts["retries"] += tries - 1
        wait = (time.monotonic() - started, tries, self.counts["faults"] - faults)
        self.waits[name] = max(wait, self.waits.get(name, wait))
        return reply

    async def _wait_for_overdue(self):
        """Later calls are not waited for, since on a busy machine some call is always this old."""
        overdue = {at for at in self._unanswered if time.monotonic() - at > _OVERDUE_SECONDS}
        self.counts["lulls"] += bool(overdue)
        await eventually(lambda: overdue.isdisjoint(self._unanswered), 400)

    async def _rounds(self, chance, seconds, least=2):
        for number in itertools.count():
            due = time.monotonic() + chance.uniform(0, seconds * self._slowness)
            while self._going and time.monotonic() < due:
                await asyncio.sleep(0.1)
            if number >= least and not self._going:
                return
            yield number

    async def _talk(self, client, chance):
        async for number in self._rounds(chance, 1):
            said = [f"{client.space} said w{number}x{n}" for n in range(chance.choice((1, 1, 5)))]
            turns = [{"id": text, "role": "user", "text": text} for text in said]
            await self._insist(client.record, f"t{number % 7}", turns)
            self._turns[client.space] += said

    async def _publish(self, client, chance):
        """As a bare NATS client may: with optional fields left out, and text to be screened."""
        async for number in self._rounds(chance, 6, least=3):
            text = f"{client.space} sent b{number}"
            sent = (text, f"{marker.wrap('It hid zq.')} {text}", f"{text} {_CREDENTIAL}")
            turns = [{"id": text, "role": "user", "text": sent[number % 3]}]
            event = {"id": text, "source": "bare", "data": {"thread": "bare", "turns": turns}}
            subject, body = subjects.turns(client.space), json.dumps(event).encode()
            await self._insist(append_bytes, client.connection, subject, body)
            self._turns[client.space].append(redact(sent[2]) if number % 3 == 2 else text)
            self.counts["restated events" if number % 3 else "minimal events"] += 1

    async def _correct(self, client, chance):
        """Corrects one memory again and again. Retracting a correction brings back the last."""
        values = self._holding[client.space]
        async for number in self._rounds(chance, 6, least=3):
            once = {"request_id": f"r{number}"}
            if len(values) > 1 and chance.random() < 0.4:
                await self._insist(client.retract, values.pop()[0], **once)
                self.counts["retracted corrections"] += 1
            else:
                text = f"{client.space} parks in bay p{number}"
                corrected = {"supersedes": values[-1][0]} if values else {}
                made = await self._insist(client.remember, text, **corrected, **once)
                values.append((made.id, text))
                self._memories[client.space].append(text)
                self.counts["corrections"] += bool(corrected)
            await self._check_correction(client)

    async def _check_correction(self, client):
        found = await self._insist(client.recall, "parks in bay", types=["memory"], limit=50)
        texts = [hit.text for hit in found.hits if " parks " in hit.text]
        assert texts == [self._holding[client.space][-1][1]] or not found.complete, texts

    async def _erase_under_answers(self, chance):
        """The model repeats what it was shown, but only once that has been erased."""
        client, asked, erased = self._memlane.using("echo"), threading.Event(), threading.Event()

        def repeat(request):
            asked.set()
            erased.wait(600)
            return "You" + "".join(re.findall(r" hid zq\w+", json.dumps(request))) + "."

        self._model.answer = repeat
        await eventually(partial(self._serving, "assistant"), 300)
        async for number in self._rounds(chance, 30):
            asked.clear()
            erased.clear()
            turn = {"id": "secret", "role": "user", "text": f"I hid zqecho{number}zq"}
            await self._insist(client.record, thread := f"a{number}", [turn])
            answer = asyncio.ensure_future(client.chat("What was that?", thread=thread))
            await eventually(lambda done=answer.done: asked.is_set() or done(), 400)
            self.counts["erasures under an answer"] += not answer.done()
            what = {"thread": thread} if number % 2 else {"everything": True}
            await self._insist(client.erase, **what)
            erased.set()
            with suppress(MemlaneError):  # the answer may be refused, or lost to a fault
                await answer

    async def _command(self, client, chance):
        async for number in self._rounds(chance, 2):
            text, once = f"{client.space} knows k{number}", {"request_id": f"c{number}"}
            if number % 2:
                await self._insist(client.remember, text, **once)
                self._memories[client.space].append(text)
            else:  # unlike a memory, an append that took effect twice would show
                await self._insist(client.edit_block, "state", text=text, limit=100_000, **once)
                self._lines[client.space].append(text)

    async def _read(self, client, chance):
        async for _ in self._rounds(chance, 1.5):
            if said := self._turns[client.space]:
                latest = said[-1]
                found = await self._insist(client.recall, latest.split()[2], limit=50)
                texts = [hit.text for hit in found.hits]
                assert all(text.startswith(f"{client.space} ") for text in texts), texts
                assert latest in texts or not found.complete, (latest, found.position, texts)
                self.counts["complete recalls" if found.complete else "incomplete recalls"] += 1

    async def _erase(self, client, chance):
        async for number in self._rounds(chance, 30, least=1):
            planted, kept = f"zq{client.space}{number}zq", f"{client.space} kept e{number}"
            said = {"secret": f"{client.space} hid {planted}", "kept": kept}
            turns = [{"id": id, "role": "user", "text": text} for id, text in said.items()]
            await self._insist(client.record, f"e{number}", turns)
            self._turns[client.space].append(kept)
            source = [{"thread": f"e{number}", "id": "secret"}]
            await self._insist(client.remember, said["secret"], sources=source)
            await self._insist(client.erase, thread=f"e{number}", turn="secret")
            self.counts["erasures"] += 1

    async def _serving(self, name):
        """Killing a process that is still starting would prove little."""
        connection = self._memlane.connection
        with suppress(nats.errors.Error, TypeError):
            if name == "leader":
                return [await self._cluster.leader(connection)]
            if name == process_list.SERVER:
                return connection.is_connected and self._stack.processes(name)
            heard = {worker.pid for worker in await live_workers(connection)}
            return [process for process in self._stack.processes(name) if process.pid in heard]

    async def _do_harm(self, chance, kills, tasks):
        while self.counts["kills"] < kills:
            await asyncio.sleep(chance.uniform(0.1, 1))
            await self._wait_for_overdue()
            name, fault, which = chance.choice(self._victims), chance.random(), chance.randrange(6)
            name = "leader" if name == process_list.SERVER and self._cluster else name
            serving = await eventually(partial(self._serving, name), 300)
            victim = serving[which % len(serving)]
            self.counts["faults"] += 1
            if fault < 0.2:  # the next faults do not wait for it to end
                tasks.create_task(self._pause(victim, chance.choice(self._pauses)))
            else:
                await self._end(victim, name, cleanly=fault < 0.3)
            if name == "leader":
                await asyncio.sleep(chance.uniform(1, 6))
                await asyncio.to_thread(self._cluster.start)
            if chance.random() < 0.4:  # or faults would mostly hit a stack that is still down
                for space in SPACES[:2]:
                    await self._insist(self._memlane.using(space).configure)

    async def _pause(self, victim, seconds):
        self.counts["pauses"] += 1
        with suppress(psutil.NoSuchProcess):
            victim.suspend()
            try:
                await asyncio.sleep(seconds)
            finally:
                victim.resume()

    async def _end(self, victim, name, cleanly):
        with suppress(psutil.NoSuchProcess):
            (victim.terminate if cleanly else victim.kill)()
            self.counts.update(["clean stops"] if cleanly else ["kills", f"kills of {name}"])
            await eventually(lambda: victim.status() == psutil.STATUS_ZOMBIE)

    async def _column(self, query):
        rows = (await self._insist(self._memlane.sql, query)).rows
        return sorted(tuple(row.values()) for row in rows)

    async def _reckon(self):
        async def calm():
            status = await self._insist(self._memlane.status)
            return not status.lag and not status.problems and status.hot_turns == status.turns

        await eventually(calm, 400)
        acknowledged = {"turn_versions": self._turns, "memories": self._memories}
        for table, texts in acknowledged.items():
            expected = sorted((space, text) for space in SPACES for text in texts[space])
            query = f"SELECT space, text FROM {table} WHERE space != 'echo'"
            assert await self._column(query) == expected, table
        blocks = [(space, "\n".join(self._lines[space])) for space in SPACES]
        assert await self._column("SELECT space, text FROM blocks") == sorted(blocks)

        log = await Log.open(self._memlane.connection)
        due = [decode(stored) async for stored in log.read("*", "jobs")]
        slots = Counter((each.space, each.event.data.job, each.event.data.slot) for each in due)
        assert set(slots.values()) == {1}

        for space in SPACES:
            client = self._memlane.using(space)
            assert (await self._insist(client.describe)).turns == len(self._turns[space])
            assert (await self._insist(client.recall, "said", wait=20)).complete
            await self._check_correction(client)
        assert self.counts["erasures"]
        assert holding(self._stack.home.path, _CREDENTIAL) == []
        assert holding(self._stack.home.path, " hid zq") == []
        await self._insist(assert_equal_to_replay, self._memlane)
        self.counts["acknowledged writes"], self.counts["job slots"] = self.written, len(slots)
