"""The contract of a diagnoser, its verdicts and alarms, the monitor and saved runs."""
