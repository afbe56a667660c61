"""Signing in: the token is exchanged for a cookie, so that a browser need not send a header."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from steamstore.web import access
from steamstore.web.access import SESSION_SECONDS
from steamstore.web.context import TheConfig
from steamstore.web.rendering import go_to, render

router = APIRouter()


@router.get(access.SIGN_IN_PATH)
def sign_in_form(request: Request, config: TheConfig) -> Response:
    return render(request, "sign_in.html", target="/") if config.token else go_to("/")


# Not in a thread, so that guesses sent at the same time are counted one by one.
@router.post(access.SIGN_IN_PATH)
async def sign_in(
    request: Request,
    config: TheConfig,
    token: Annotated[str, Form()] = "",
    target: Annotated[str, Form()] = "/",
) -> Response:
    if not config.token:
        return go_to("/")
    try:
        session = request.app.state.authenticator.sign_in(request, token)
        if not session:
            raise access.unauthorized("That is not this server's token.")
    except HTTPException as refusal:
        page = render(request, "sign_in.html", refusal.status_code, target=target, error=refusal.detail)
        page.headers.update(refusal.headers or {})
        return page
    response = go_to(request.app.state.authenticator.page_for(target))
    response.set_cookie(
        access.COOKIE,
        session,
        max_age=SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure=request.scope["scheme"] == "https",
    )
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    request.app.state.authenticator.sign_out(request)
    response = go_to(access.SIGN_IN_PATH)
    response.delete_cookie(access.COOKIE)
    return response
