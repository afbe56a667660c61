"""Computes SQLAlchemy expressions on Arrow arrays, so that a filter or an order is written only once.

Arrow's nulls behave as SQL's do. What is not listed here raises UnsupportedError, and is left to SQL.
"""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import (
    BinaryExpression,
    BindParameter,
    BooleanClauseList,
    Case,
    Cast,
    Column,
    ColumnClause,
    False_,
    Function,
    Grouping,
    Label,
    Null,
    ScalarSelect,
    SelectBase,
    True_,
    UnaryExpression,
)
from sqlalchemy.sql import operators, visitors

from steamstore.catalogue.search.cache.reading import ARROW_TYPES, statement_key

_ON_TWO_VALUES: dict[Any, Callable[[Any, Any], Any]] = {
    operators.eq: pc.equal,
    operators.ne: pc.not_equal,
    operators.lt: pc.less,
    operators.le: pc.less_equal,
    operators.gt: pc.greater,
    operators.ge: pc.greater_equal,
    operators.and_: pc.and_kleene,
    operators.or_: pc.or_kleene,
}


class UnsupportedError(Exception):
    pass


class Columns(Protocol):
    def column(self, column: Column[Any]) -> Any: ...

    def is_among(self, column: Column[Any], ids: SelectBase) -> Any: ...

    def is_like(self, text: Any, pattern: str) -> Any: ...


def evaluate(expression: Any, rows: Columns) -> Any:
    """An array with a value for each row, or a scalar that holds for them all."""
    match expression:
        case Column():
            return rows.column(expression)
        case BindParameter(value=value) if type(value) in ARROW_TYPES:
            return pa.scalar(value, ARROW_TYPES[type(value)])
        case ColumnClause(is_literal=True, name=digits) if digits.isdecimal():
            return pa.scalar(int(digits))
        case True_() | False_():
            return pa.scalar(isinstance(expression, True_))
        case Null():
            return pa.scalar(None)
        case Cast(clause=Null(), type=sql_type):
            return pa.scalar(None, ARROW_TYPES[sql_type.python_type])
        case Label(element=inner) | Grouping(element=inner):
            return evaluate(inner, rows)
        case UnaryExpression(operator=operators.inv, element=inner):
            return pc.invert(evaluate(inner, rows))
        case BooleanClauseList(operator=operator, clauses=clauses):
            return reduce(_ON_TWO_VALUES[operator], [evaluate(each, rows) for each in clauses])
        case BinaryExpression():
            return _compared(expression, rows)
        case Case(value=None, whens=whens, else_=otherwise):
            conditions = [evaluate(condition, rows) for condition, _ in whens]
            values = [value for _, value in whens] + ([] if otherwise is None else [otherwise])
            return pc.case_when(pc.make_struct(*conditions), *(evaluate(each, rows) for each in values))
        case Function(name="coalesce", clauses=arguments):
            return pc.coalesce(*(evaluate(each, rows) for each in arguments))
        case Function(name="replace", clauses=arguments):
            text, old, new = (evaluate(each, rows) for each in arguments)
            return pc.replace_substring(text, old.as_py(), new.as_py())
    raise UnsupportedError(type(expression).__name__)


def fingerprint(expression: Any, describe: Callable[[Any], Hashable]) -> Hashable:
    """Equal for expressions that compute the same. `describe` is given each column and each value."""
    own: Hashable = None
    match expression:
        case Column():
            return describe(expression)
        case BindParameter(value=value):
            return describe(value)
        case SelectBase():
            return statement_key(expression)
        case BinaryExpression() | BooleanClauseList() | UnaryExpression():
            own = expression.operator
        case ColumnClause() | Function():
            own = expression.name
    return (
        type(expression).__name__,
        own,
        *(fingerprint(each, describe) for each in expression.get_children()),
    )


def searches_text(expression: Any) -> bool:
    parts = visitors.iterate(expression)
    return any(isinstance(each, BinaryExpression) and each.operator is operators.like_op for each in parts)


def _compared(expression: BinaryExpression[Any], rows: Columns) -> Any:
    left = expression.left
    match expression.operator, expression.right:
        case operator, right if operator in _ON_TWO_VALUES:
            return _ON_TWO_VALUES[operator](evaluate(left, rows), evaluate(right, rows))
        case operators.is_, Null():
            return pc.is_null(evaluate(left, rows))
        case operators.is_not, Null():
            return pc.is_valid(evaluate(left, rows))
        case operators.in_op, BindParameter(value=[_, *_] as members):
            values = evaluate(left, rows)
            return pc.if_else(pc.is_valid(values), pc.is_in(values, pa.array(members, values.type)), None)
        case operators.in_op, ScalarSelect(element=ids) if isinstance(left, Column):
            return rows.is_among(left, ids)
        # Arrow escapes with a backslash, and SQL with another character or none.
        case operators.like_op, BindParameter(value=str(pattern)) if not {"\\", "/"} & set(pattern):
            return rows.is_like(left, pattern)
    raise UnsupportedError(str(expression.operator))
