from launcher import run

from speechmill.prepare.export import export_database

if __name__ == "__main__":
    run(export_database)
