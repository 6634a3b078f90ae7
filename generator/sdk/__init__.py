"""One model of an SDK: its libraries, their names, and who needs and opens which."""
