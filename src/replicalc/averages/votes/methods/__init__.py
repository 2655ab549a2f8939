"""The methods that take the average over K units. Each suits some decoders, and some range of K."""
