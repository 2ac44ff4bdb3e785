"""The tables, the roles of their columns, and the ways people spell both."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from recsys_core.data.dataset import Subset


@dataclass(frozen=True)
class Role:
    spellings: frozenset[str]
    vague: frozenset[str] = frozenset()  # count only when no header has a proper spelling
    required: bool = False
    lenient: bool = False  # whether the first of several candidates will do

    @property
    def words(self) -> frozenset[str]:
        return self.spellings | self.vague


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _ids(nouns: str, others: str = "") -> frozenset[str]:
    return _words(others) | {noun + ending for noun in nouns.split() for ending in ("", "id")}


def _eastern_ids(nouns: str) -> frozenset[str]:
    endings = ("", "id", "号", "编号", "编码", "代码", "編號", "番号", "コード", "번호", "코드")
    return frozenset(noun + ending for noun in nouns.split() for ending in endings)


_USER = _ids("user customer member reader reviewer visitor client", "uid")
_USER |= _eastern_ids("用户 用戶 客户 客戶 顾客 会员 會員 买家 顧客 会員 ユーザー ユーザ 사용자 고객 회원")
_ITEM = _ids("item movie product book article artist track song game business", "iid sku asin isbn stockcode")
_ITEM |= _eastern_ids("商品 产品 產品 物品 电影 图书 歌曲 アイテム 상품 제품")
_ORDER = frozenset(noun + ending for noun in ("order", "invoice", "basket", "receipt") for ending in ("id", "no"))
_ORDER |= _eastern_ids("订单 訂單 注文 주문")
_TIME = _words(
    "timestamp time date datetime ts unixtime eventtime eventdate createdat 时间 時間 日期 时间戳 日時 日付 날짜"
)
_FROM = _ids("source from", "src")
_TO = _ids("target to", "dst")

ROLES: dict[str, dict[str, Role]] = {
    "interactions": {
        "user_id": Role(_USER, _words("username sessionid"), required=True),
        "item_id": Role(_ITEM, _words("parentasin"), required=True),
        "item_list": Role(
            _words("itemlist itemidlist"),
            _words("items itemids productids history sequence basket recommendations recommendeditems"),
        ),
        "timestamp": Role(
            _TIME,
            _words("orderdate purchasedate invoicedate reviewdate ratedat timestampms timestamputc")
            | _words("timestamps timestamplist")
            | _words("下单时间 下单日期 订单时间 订单日期 购买时间 购买日期 评分时间 注文日時 購入日時"),
        ),
        "time_of_day": Role(frozenset()),  # it is told by its cells, beside a column of days
        "rating": Role(_words("rating stars 评分 評分 打分 評価 평점"), _words("score overall bookrating")),
        "split": Role(_words("split")),
        "weight": Role(frozenset()),  # it changes what every model learns, so it is never guessed
        "quantity": Role(
            _words("quantity qty 数量 數量 购买数量 수량"),
            _words("units menge anzahl quantité cantidad aantal"),
            lenient=True,
        ),
        "order_id": Role(_ORDER, _words("invoice ordernumber invoicenumber transactionid"), lenient=True),
    },
    "items": {
        "item_id": Role(_ITEM, _words("id parentasin"), required=True),
        "title": Role(
            _words("title movietitle booktitle 标题 タイトル"),
            _words("name itemname productname moviename 名称 商品名称 商品名 产品名称 电影名 片名 书名 상품명"),
        ),
        "text": Role(
            _words("text description 描述 商品描述 简介 説明"),
            _words("abstract summary plot overview blurb synopsis bodyhtml"),
        ),
    },
    "users": {
        "user_id": Role(_USER, _words("id"), required=True),
        "name": Role(
            _words("name fullname displayname customername 姓名 氏名 이름"),
            _words("username nickname screenname 用户名 昵称"),
        ),
    },
    "social": {
        "user_id": Role(_USER | _FROM | _ids("follower truster trustor"), required=True),
        "friend_id": Role(_TO | _ids("friend followee followed trustee"), required=True),
    },
    "item_links": {
        "item_id": Role(_ITEM | _FROM, required=True),
        "neighbor_id": Role(_TO | _ids("neighbor neighbour relateditem"), required=True),
    },
    "dislikes": {
        "user_id": Role(_USER, required=True),
        "item_id": Role(_ITEM, required=True),
        "timestamp": Role(_words("returndate returnedat refunddate refundedat"), _TIME),
        "rating": Role(_words("rating")),
        "split": Role(_words("split")),
    },
    "tags": {
        "user_id": Role(_USER, required=True),
        "item_id": Role(_ITEM, required=True),
        "tag": Role(_words("tag"), required=True),
        "timestamp": Role(_TIME),
    },
}

# The names that a table's file may have in a folder, best first.
FILE_NAMES = {
    "interactions": ("interactions", "ratings", "events"),
    "items": ("items", "products", "movies", "books"),
    "users": ("users", "customers", "members"),
    "social": ("social", "friends", "trust"),
    "item_links": ("itemlinks",),
    "dislikes": ("dislikes", "returns", "refunds"),
    "tags": ("tags",),
}

RETURN = "return(?:[^i]|$)|refund|dislik|retour|r[uü]e?ckgabe|devol|devuel|退货|退貨|退款|返品|반품|환불"  # a pattern
NEGATIVE = f"{RETURN}|cancel|skip|delet|void|fraud|negative"  # and one for anything that may be the opposite of a like
YES = _words("1 1.0 true yes y t x ja oui si sí 是 はい")
NO = _words("0 0.0 -1 -1.0 false no n f nein non 否 いいえ")
SUBSET_WORDS = {
    **dict.fromkeys(("train", "training"), Subset.TRAIN),
    **dict.fromkeys(("valid", "validation", "val", "dev"), Subset.VALID),
    **dict.fromkeys(("test", "testing"), Subset.TEST),
}

TABLES = (*ROLES, "orders")  # orders have no roles of their own, as they are joined to the interactions
EVENT_WORDS = {word for role in ROLES["interactions"].values() for word in role.words}
_KNOWN = {word for roles in ROLES.values() for role in roles.values() for word in role.words}


def role_key(table: str, role: str) -> str:
    """A role as `columns` and --column name it."""
    return role if table == "interactions" else f"{table}.{role}"


def spelling(header: str) -> str:
    """A header without its case, spaces, punctuation or RecBole type."""
    header = unicodedata.normalize("NFKC", header).casefold().strip()
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", header)


def known_headers(cells: Sequence[str]) -> int:
    """How many of a row's cells name a role. None do beside a number: there, "book" is a value."""
    if any(cell.lstrip()[:1].isdigit() for cell in cells):
        return 0
    return len({spelling(cell[:100]) for cell in cells} & _KNOWN)
