"""What a stored price means at this moment."""

from datetime import datetime, timedelta

from steamstore.storage.bulk import Row

FRESH_HOURS = 48


def price_state(price: Row, is_active: bool, now: datetime) -> Row:
    """For a row of `current_prices`, the fields of a record that depend on the time."""
    can_be_bought = is_active and price["is_available"]
    ends_at, seen_at = price["sale_ends_at"], price["seen_at"]
    has_ended = bool(price["discount_percent"]) and ends_at is not None and ends_at <= now
    hours_old = (now - seen_at) // timedelta(hours=1) if seen_at else 0
    return {
        "price_now": price["regular" if has_ended else "final"] if can_be_bought else None,
        "discount_now": (price["discount_percent"] or None) if can_be_bought and not has_ended else None,
        "sale_has_ended": has_ended,
        "price_days_old": hours_old // 24 if hours_old > FRESH_HOURS else None,
    }
