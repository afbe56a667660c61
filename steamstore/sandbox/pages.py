"""The pages of apps, bundles and subs."""

from html import escape

from steamstore.items import Kind
from steamstore.sandbox import details, history, markup, purchase
from steamstore.sandbox.banners import banner_url
from steamstore.sandbox.markup import Visit
from steamstore.sandbox.models import Reviews, SandboxProduct
from steamstore.sandbox.reviews import InventedReviews
from steamstore.steam.pages.reviews import SCORE_NAMES

_SCORES = {name: score for score, name in SCORE_NAMES.items()}


def app_page(visit: Visit, app: SandboxProduct) -> str:
    store, title = visit.store, escape(app.title)
    shelf = "All Software" if app.type == "software" else "All Games"
    shelf_filter = "category1=994" if app.type == "software" else "term="
    related = "".join(markup.tab_item(visit, other) for other in store.linked(app.related, visit.country))
    reviews, recent = store.reviews(app.key), InventedReviews(store, app).recent()
    content = f"""{details.store_items(visit, app)}
<div class="page_content_ctn" itemscope itemtype="http://schema.org/Product">
{purchase.schema_offer(store.price(app.key, visit.country))}
<div class="page_title_area game_title_area"><div class="breadcrumbs"><div class="blockbg">
<a href="{visit.origin}/search/?{shelf_filter}">{shelf}</a> &gt;
<a href="{visit.origin}/{app.key}/"><span itemprop="name">{title}</span></a></div></div>
<div id="appHubAppName" class="apphub_AppName">{title}</div></div>
<div id="game_highlights">{details.trailers(app)}<div class="glance_ctn">
<div class="game_header_image_ctn">
<img class="game_header_image_full" src="{banner_url(app.key)}" alt=""></div>
<div class="game_description_snippet">{escape(app.description)}</div>
<div id="userReviews" class="user_reviews">{_review_rows(reviews, recent)}</div>
<div class="release_date"><div class="subtitle column">Release Date:</div>
<div class="date">{visit.release_text(app)}</div></div>
<div class="dev_row"><div class="subtitle column">Developer:</div>
<div class="summary column" id="developers_list">{visit.links("developer", app.developers)}</div></div>
<div class="dev_row"><div class="subtitle column">Publisher:</div>
<div class="summary column">{visit.links("publisher", app.publishers)}</div></div>
<div class="glance_tags popular_tags" data-appid="{app.key.id}">
{visit.links("tags/en", app.tags, ' class="app_tag"', " ")}</div></div></div>
<div class="rightcol game_meta_data">
{_features(app)}{_languages(app)}{_scores(app)}{_makers(visit, app)}{details.website(app)}</div>
<div class="leftcol game_description_column"><div id="game_area_purchase">
{_notices(visit, app)}{purchase.offer_blocks(visit, app)}{_dlc(visit, app)}</div>
<div class="sysreq_contents">{details.requirements(app)}</div>
{details.description(app)}</div>
<div id="recommended_block"><h2>More like this</h2>{related}{details.similar_apps(visit, app)}</div>
<div class="review_ctn">{_review_data(app, reviews, recent)}</div>{details.tag_script(app)}</div>"""
    return _page(visit, app, content, "app game_bg", details.deck_data(app))


def collection_page(visit: Visit, product: SandboxProduct) -> str:
    """A bundle or a sub: the store gives them one template."""
    store = visit.store
    contents = "".join(markup.tab_item(visit, app) for app in store.on_show(product.contents, visit.country))
    totals = purchase.bundle_totals(visit, product) if product.key.kind is Kind.BUNDLE else ""
    content = f"""<div class="page_title_area game_title_area">
<h2 class="pageheader">{escape(product.title)}</h2></div>
<div class="leftcol game_description_column">
<div id="package_header_container"><img class="package_header" src="{banner_url(product.key)}" alt=""></div>
<div id="game_area_purchase">{purchase.offer_blocks(visit, product)}</div>
<div class="package_landing_page_item_list">{contents}</div>{totals}</div>
<div class="rightcol game_meta_data">{_makers(visit, product)}</div>"""
    return _page(visit, product, content, "package game_bg")


def age_gate(visit: Visit, product: SandboxProduct) -> str:
    content = """<div id="app_agegate"><div class="agegate_birthday_selector">When were you born?
<select name="ageYear" id="ageYear"><option value="1990">1990</option></select></div></div>"""
    return _page(visit, product, content, "agecheck")


def _page(
    visit: Visit,
    product: SandboxProduct,
    content: str,
    body_class: str,
    data: dict[str, object] | None = None,
) -> str:
    return markup.page(
        product.title,
        content,
        visit.country,
        canonical=visit.address(product),
        body_class=body_class,
        data=data,
    )


def _review_rows(reviews: Reviews | None, recent: Reviews | None) -> str:
    """A popular app's headline counts only English, and says so only in its label and its tooltip."""
    if not reviews:
        return '<div class="user_reviews_summary_row"><div class="summary column">No user reviews</div></div>'
    english = reviews.by_language.get("english")
    shown = english or reviews
    verdict = markup.review_verdict(shown)
    tooltip = verdict.replace("for this game", "in your language") if english else verdict
    return f"""{_recent_reviews(recent) if recent else ""}
<div class="user_reviews_summary_row" data-tooltip-html="{tooltip}" itemprop="aggregateRating">
<div class="subtitle column all">{"English" if english else "All"} Reviews:</div><div class="summary column">
<span class="game_review_summary" itemprop="description">{history.review_summary(shown)}</span>
<span class="responsive_hidden">({shown.total:,})</span>
<span class="nonresponsive_hidden responsive_reviewdesc">- {verdict}</span>
<meta itemprop="reviewCount" content="{shown.total}"></div></div>"""


def _recent_reviews(recent: Reviews) -> str:
    verdict = f"{recent.percent}% of the {recent.total:,} user reviews in the last 30 days are positive."
    return f"""<div class="user_reviews_summary_row" data-tooltip-html="{verdict}">
<div class="subtitle column">Recent Reviews:</div><div class="summary column">
<span class="game_review_summary">{history.review_summary(recent)}</span>
<span class="responsive_hidden">({recent.total:,})</span></div></div>"""


def _review_data(app: SandboxProduct, reviews: Reviews | None, recent: Reviews | None) -> str:
    if not reviews:
        return details.widget(
            "appreviews", {"appid": app.key.id, "summary_options": {"bHasAnyReviews": False}}
        )
    languages = reviews.by_language
    summaries = {
        "bHasAnyReviews": True,
        "bIsReviewLanguageOutlier": bool(languages),
        "summaryDisplayed": _summary(languages.get("english", reviews)),
        "summaryGlobalNoOutliers": _summary(reviews),
        **({"summaryRecent": _summary(recent)} if recent else {}),
    }
    filters = {
        "nReviewsPositive": reviews.positive,
        "nReviewsNegative": reviews.total - reviews.positive,
        "rgLanguageOutliers": [_summary(each) | {"strLanguage": code} for code, each in languages.items()],
    }
    props = {"appid": app.key.id, "summary_options": summaries, "filter_options": filters}
    return details.widget("appreviews", props)


def _summary(reviews: Reviews) -> dict[str, object]:
    score = _SCORES.get(history.review_summary(reviews), 0)
    return {"nReviews": reviews.total, "nReviewsPositive": reviews.positive, "eReviewScore": score}


def _features(app: SandboxProduct) -> str:
    rows = (
        f'<a class="game_area_details_specs_ctn"><div class="label">{escape(name)}</div></a>'
        for name in app.features
    )
    return f'<div class="block" id="category_block">{"".join(rows)}{details.below_features(app)}</div>'


def _languages(app: SandboxProduct) -> str:
    tick, blank = '<td class="checkcol"><span>✔</span></td>', '<td class="checkcol"></td>'
    rows = (
        f'<tr><td class="ellipsis">{escape(name)}</td>{tick}{blank if place else tick}{tick}</tr>'
        for place, name in enumerate(app.languages)
    )
    head = "".join(f'<th class="checkcol">{name}</th>' for name in ("Interface", "Full Audio", "Subtitles"))
    return f'<table class="game_language_options"><tr><th></th>{head}</tr>{"".join(rows)}</table>'


def _scores(app: SandboxProduct) -> str:
    blocks = ""
    if app.achievements:
        heading = f'<div class="block_title">{app.achievements} Points Shop Items Available</div>'
        items = '<div class="communitylink_points_shop_images"></div>'
        blocks += f'<div class="block" id="achievement_block">{heading}{items}</div>'
    if app.metacritic:
        blocks += f'<div id="game_area_metascore"><div class="score">{app.metacritic}</div></div>'
    return blocks


def _makers(visit: Visit, product: SandboxProduct) -> str:
    makers = [
        f"<b>Developer:</b> {visit.links('developer', product.developers)}",
        f"<b>Publisher:</b> {visit.links('publisher', product.publishers)}",
    ]
    if product.franchises:
        makers.append(f"<b>Franchise:</b> {visit.links('franchise', product.franchises)}")
    row, name = (
        ('<div class="dev_row">{}</div>', ' id="genresAndManufacturer"') if product.is_app else ("{}<br>", "")
    )
    return (
        f'<div{name} class="details_block"><b>Title:</b> {escape(product.title)}<br>'
        f"<b>Genre:</b> {visit.links('genre', product.genres)}<br>{''.join(map(row.format, makers))}</div>"
    )


def _notices(visit: Visit, app: SandboxProduct) -> str:
    notices = ""
    if app.base_game and (base := visit.store.products.get(app.base_game)):
        bubble = "soundtrack" if app.type == "music" else "dlc"
        link = f'<a href="{visit.origin}/{base.key}/">{escape(base.title)}</a>'
        notices += (
            f'<div class="game_area_bubble game_area_{bubble}_bubble"><p>This goes with {link}.</p></div>'
        )
    if app.early_access:
        notices += '<div class="early_access_header"><h1 class="inset">Early Access Game</h1></div>'
    if visit.store.is_coming_soon(app.key):
        notices += (
            '<div class="game_area_comingsoon game_area_bubble"><span class="not_yet">Not yet</span></div>'
        )
    elif not visit.store.price(app.key, visit.country):
        notices += '<div class="notice_box_content"><b>Notice:</b> This is no longer for sale.</div>'
    return notices


def _dlc(visit: Visit, app: SandboxProduct) -> str:
    rows = "".join(
        f'<a class="game_area_dlc_row" id="dlc_row_{extra.key.id}" href="{visit.address(extra)}"'
        f' {markup.identity(extra)}><div class="game_area_dlc_name">{escape(extra.title)}</div></a>'
        for extra in visit.store.linked(app.dlc, visit.country)
    )
    return rows and f'<div id="gameAreaDLCSection" class="game_area_dlc_section">{rows}</div>'
