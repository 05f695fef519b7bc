"""`runhold demo`: a card dispute whose agent is killed halfway."""
