"""Simulate a small Chinese shop, and record why each product was bought."""

from pathlib import Path

import numpy as np
import pandas as pd

INTERESTS = {
    "护肤": ("保湿", "补水", "玻尿酸"),
    "露营": ("露营", "帐篷", "睡袋"),
    "咖啡": ("咖啡", "手冲", "拿铁"),
    "跑步": ("跑步", "马拉松"),
    "养猫": ("猫咪", "猫粮", "猫砂"),
    "育儿": ("宝宝", "奶瓶", "纸尿裤"),
    "烘焙": ("烘焙", "蛋糕", "面包"),
    "音乐": ("耳机", "音箱", "蓝牙"),
}
CUSTOMERS, BY_CHANCE = 400, 0.15
START = pd.Timestamp("2025-01-01")


def generate_shop(seed: int = 0) -> dict[str, pd.DataFrame]:
    """Return every table, keyed by its path under `sample_data/`. The headers are as a Chinese shop exports them."""
    rng = np.random.default_rng(seed)
    products = pd.read_csv(Path(__file__).with_name("products.csv"))
    products.insert(0, "商品编号", [f"P{number + 1:03}" for number in range(len(products))])
    texts = products["商品名称"] + products["商品描述"]
    rows = []
    for customer in (f"C{number + 1:03}" for number in range(CUSTOMERS)):
        interests = rng.choice(list(INTERESTS), rng.integers(1, 3), replace=False)
        liked = [[word for one in interests for word in INTERESTS[one] if word in text] for text in texts]
        unbought = np.ones(len(products), dtype=bool)
        for day in np.sort(rng.choice(365, rng.integers(6, 10), replace=False)):
            wanted = unbought & np.array([bool(words) for words in liked])
            by_chance = rng.random() < BY_CHANCE or not wanted.any()
            product = rng.choice(np.flatnonzero(unbought if by_chance else wanted))
            unbought[product] = False
            date = (START + pd.Timedelta(days=day)).date().isoformat()
            rows.append((customer, products["商品编号"][product], date, "" if by_chance else "|".join(liked[product])))
    events = pd.DataFrame(rows, columns=["用户编号", "商品编号", "下单日期", "words"])
    interests = pd.DataFrame({"interest": list(INTERESTS), "words": map("|".join, INTERESTS.values())})
    return {
        "shop/interactions.csv": events.drop(columns="words"),
        "shop/items.csv": products,
        "truth/shop_causes.csv": events.drop(columns="下单日期"),
        "truth/shop_interests.csv": interests,
    }
