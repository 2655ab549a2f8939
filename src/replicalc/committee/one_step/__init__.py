"""The mean of ln Z over the shared fields of K units, for the capacity with one step of breaking."""
