"""The limits of many units and of large load, found by series and dominant balance."""
