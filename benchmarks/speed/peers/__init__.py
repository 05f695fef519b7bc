"""Other products, measured the same way. They run in the frameworks' environment."""
