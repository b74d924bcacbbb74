"""The `spamspark` command, and the launcher behind `submit.sh`."""
