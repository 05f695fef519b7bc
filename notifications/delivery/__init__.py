"""From events to sent messages: outbox, routing, batching, sending and retries."""
