"""Trading the token for a cookie, so that a browser need not send a header."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from steamstore.web import access
from steamstore.web.context import TheConfig
from steamstore.web.rendering import go_to, render

router = APIRouter()


@router.get(access.SIGN_IN_PATH)
def sign_in_form(request: Request, config: TheConfig) -> Response:
    return render(request, "sign_in.html", target="/") if config.token else go_to("/")


@router.post(access.SIGN_IN_PATH)
def sign_in(
    request: Request,
    config: TheConfig,
    token: Annotated[str, Form()] = "",
    target: Annotated[str, Form()] = "/",
) -> Response:
    if not access.is_token(token, config.token):
        return render(request, "sign_in.html", 401, target=target, error="That is not this server's token.")
    response = go_to(target)
    response.set_cookie(
        access.COOKIE,
        access.new_session(config.token),
        max_age=access.SESSION_SECONDS,
        httponly=True,
        samesite="lax",
        secure="https" in {request.scope["scheme"], request.headers.get("x-forwarded-proto")},
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = go_to(access.SIGN_IN_PATH)
    response.delete_cookie(access.COOKIE)
    return response
