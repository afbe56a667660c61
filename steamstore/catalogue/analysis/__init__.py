"""A studio's questions, answered from the stored data: competitors, comparisons, the market, copies sold."""
