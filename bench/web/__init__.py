"""Web applications under their servers."""
