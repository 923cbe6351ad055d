"""A local stand-in for Discord's REST API and gateway, as much of them as a bot needs."""

import asyncio
import itertools
import json
import threading

from aiohttp import web

TOKEN, BOT, OWNER, CHANNEL = "local-token", 1, 2, 3


def _user(number):
    return {"id": str(number), "username": f"user{number}", "discriminator": "0", "avatar": None}


def _json(body, status=200):
    # discord.py compares the whole content type, so it must have no charset.
    return web.Response(
        body=json.dumps(body).encode(), status=status, content_type="application/json"
    )


class DiscordServer:
    def __init__(self):
        self.sent, self.callbacks, self.sockets = [], [], []
        self._numbers = itertools.count(100)
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._do(self._start())
        self.settings = {
            "discord_token": TOKEN,
            "discord_owner": OWNER,
            "discord_channel": CHANNEL,
            "discord_api_base": f"http://{self._address}/api",
        }
        return self

    def __exit__(self, *_):
        self._do(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self):
        app = web.Application()
        app.router.add_route("*", "/api/{path:.*}", self._rest)
        app.router.add_get("/", self._gateway)
        self._runner = web.AppRunner(app, shutdown_timeout=1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._address = "{}:{}".format(*self._runner.addresses[0])

    def _message(self, author, content, channel=CHANNEL):
        return {
            "id": str(next(self._numbers)),
            "channel_id": str(channel),
            "author": _user(author),
            "content": content,
            "type": 0,
        }

    async def _rest(self, request):
        path = request.match_info["path"]
        if path == "users/@me":
            return _json(
                _user(BOT), 200 if request.headers["Authorization"] == f"Bot {TOKEN}" else 401
            )
        if path == "oauth2/applications/@me":
            about = {"id": "9", "name": "bot", "description": "", "icon": None, "verify_key": ""}
            flags = {"bot_public": False, "bot_require_code_grant": False}
            return _json(about | flags | {"owner": _user(OWNER)})
        if path == "gateway/bot":
            return _json({"url": f"ws://{self._address}/", "shards": 1, "session_start_limit": {}})
        if path == f"channels/{CHANNEL}/messages":
            body = await request.json()
            if not 0 < len(body["content"].strip().encode("utf-16-le")) <= 4_000:
                return _json({"code": 50035, "message": "Invalid Form Body"}, 400)
            self.sent.append(body)
            return _json(self._message(BOT, body["content"]))
        if path.endswith("/callback"):
            self.callbacks.append(body := await request.json())
            return _json({"interaction": {"id": path.split("/")[1], "type": body["type"]}})
        if path.endswith("/messages/@original"):
            self.callbacks.append(await request.json())
            return _json(self._message(BOT, ""))
        return web.Response(status=204 if path.endswith("/typing") else 404)

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41_250}})
        async for frame in socket:
            if (operation := frame.json()["op"]) == 1:
                await socket.send_json({"op": 11})
            elif operation == 2:
                session = {"session_id": "s", "resume_gateway_url": f"ws://{self._address}/"}
                await self._dispatch(socket, "READY", {"user": _user(BOT), "guilds": []} | session)
                self.sockets.append(socket)
        if socket in self.sockets:
            self.sockets.remove(socket)
        return socket

    async def _dispatch(self, socket, name, data):
        await socket.send_json({"op": 0, "t": name, "s": next(self._numbers), "d": data})

    def _tell(self, name, data):
        for socket in list(self.sockets):
            self._do(self._dispatch(socket, name, data))

    def write(self, author, content, channel=CHANNEL):
        self._tell("MESSAGE_CREATE", self._message(author, content, channel))

    def click(self, user, button):
        about = {"id": str(next(self._numbers)), "application_id": "9", "token": "t", "version": 1}
        data = {"custom_id": button["custom_id"], "component_type": 2}
        clicked = {"type": 3, "user": _user(user), "data": data, "attachment_size_limit": 1}
        self._tell("INTERACTION_CREATE", about | clicked)
