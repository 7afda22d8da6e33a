"""`/api/session`: sign in with the token, ask whether one is signed in, and sign out."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from vaultmem.web.auth import COOKIE, COOKIE_SECONDS, WINDOW_SECONDS, Access
from vaultmem.web.bodies import answer, json_object
from vaultmem.web.guard import refusal

_MAX_BYTES = 2048


def route(access: Access, vault_name: str) -> Route:
    def signed_in(cookie: str) -> Response:
        return answer({"signed_in": True, "vault": vault_name, "read_only": access.why_read_only(cookie)})

    async def session(request: Request) -> Response:
        cookie = request.cookies.get(COOKIE, "")
        if request.method == "DELETE":
            access.sessions.end(cookie)
            return _with_cookie(request, answer({"signed_in": False}), "", 0)
        if request.method != "POST":
            is_known = request.state.has_token or access.is_cookie(cookie)
            return signed_in(cookie) if is_known else answer({"signed_in": False})
        given = (await json_object(request, _MAX_BYTES)).get("token")
        address = request.client.host if request.client else ""
        if not access.may_try(address):
            return refusal(429, "Too many wrong tokens. Try again in a minute.", {"Retry-After": str(WINDOW_SECONDS)})
        if not (isinstance(given, str) and access.is_token(given)):
            access.note_failure(address)
            return refusal(401, "That is not the token. `vaultmem serve` says where it is when it starts.")
        cookie = access.new_cookie()
        return _with_cookie(request, signed_in(cookie), cookie, COOKIE_SECONDS)

    return Route("/api/session", session, methods=["GET", "POST", "DELETE"])


def _with_cookie(request: Request, response: Response, value: str, seconds: int) -> Response:
    is_secure = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower() == "https"
    response.set_cookie(COOKIE, value, max_age=seconds, httponly=True, samesite="strict", secure=is_secure)
    return response
