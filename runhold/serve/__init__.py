"""The processes of `runhold serve`: a supervisor, and the parts that it keeps alive."""
