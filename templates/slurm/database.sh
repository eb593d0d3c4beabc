# shellcheck shell=sh
# Limits on the number of jobs live in slurmdbd. It gets a MariaDB of its own, with a socket and no
# port, so that a database server that the head has for other uses is never touched.
DATABASE=/var/lib/slurm/beo-database DATABASE_RUN=/run/beo-slurm-database

# The data stays when Slurm goes, like all history.
slurm_create_database() {
    [ ! -d "$DATABASE/data" ] || return 0
    unrecorded_change "create Slurm's database in $DATABASE" || return 0
    rm -rf "$DATABASE/new"
    install -d -m 700 -o slurm -g slurm "$DATABASE/new"
    logged database as slurm mariadb-install-db --defaults-file="$DATABASE/my.cnf" \
        --datadir="$DATABASE/new" --init-file= --skip-name-resolve --skip-test-db --force \
        --auth-root-authentication-method=socket --innodb-flush-log-at-trx-commit=0 --debug-no-sync
    sync -f "$DATABASE/new"
    mv "$DATABASE/new" "$DATABASE/data"
}

# slurm_database PASSWORD UNIT
slurm_database() {
    database_settings="[mariadbd]
datadir=$DATABASE/data
socket=$DATABASE_RUN/socket
pid-file=$DATABASE_RUN/pid
log-error=/var/log/slurm/database.log
init-file=$DATABASE/account.sql
skip-networking
innodb-log-file-size=32M
innodb-lock-wait-timeout=900
innodb-file-per-table=0
innodb-flush-log-at-trx-commit=2"
    database_stamp=$(printf %s "$* $database_settings" | digest)
    put "$DATABASE/my.cnf" 644 "$database_settings"
    slurm_secret "$DATABASE/account.sql" slurm \
        "CREATE OR REPLACE USER slurmdbd@localhost IDENTIFIED BY '$1';
GRANT ALL ON slurm_acct_db.* TO slurmdbd@localhost;"
    slurm_create_database
    slurm_secret /etc/slurm/slurmdbd.conf slurm "DbdHost=localhost
SlurmUser=slurm
PidFile=/run/slurmdbd.pid
LogFile=/var/log/slurm/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=slurmdbd
StoragePass=$1"
    if has_systemd; then
        at_boot beo-slurm-database slurm '' "$2"
        put /etc/systemd/system/slurmdbd.service.d/beo.conf 644 "[Unit]
Before=slurmctld.service
[Service]
Environment=MYSQL_UNIX_PORT=$DATABASE_RUN/socket"
    fi
    slurm_daemon beo-slurm-database "$database_stamp"
    [ "$MODE" = check ] || slurm_await 120 test -S "$DATABASE_RUN/socket" ||
        slurm_die /var/log/slurm/database.log "MariaDB did not start"
    slurm_daemon slurmdbd "$database_stamp"
}

# slurm_ensure KIND NAME [SETTING...] - sacctmgr fails if what it is to add is there.
slurm_ensure() {
    ensure_output=$(sacctmgr -i add "$@" 2>&1 </dev/null) || case $ensure_output in
        *'already exist'* | *'Already exist'* | *'Nothing new added'* | *'Nothing added'*) ;;
        *) die "sacctmgr add $*: $ensure_output" ;;
        esac
}

slurm_database_listens() { grep -qs ':1AA3 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; } # port 6819

# slurm_accounts CLUSTER USERS LIMITS... - each LIMITS is a QOS and its settings. Users who have
# left keep their association, since deleting it would end their jobs.
slurm_accounts() {
    accounts_stamp=$(printf %s "$*" | digest)
    claim file "$OWN/slurm-accounts.stamp"
    if grep -qsx "$accounts_stamp" "$OWN/slurm-accounts.stamp" && [ -d "$DATABASE/data" ]; then
        return 0
    fi
    change "set the queues' users and limits in Slurm's database" || return 0
    slurm_await 120 slurm_database_listens ||
        slurm_die /var/log/slurm/slurmdbd.log "slurmdbd does not answer"
    slurm_ensure cluster "$1"
    slurm_ensure account beo "Cluster=$1"
    slurm_ensure user "$2" Account=beo "Cluster=$1"
    shift 2
    for limits; do
        slurm_ensure qos "${limits%% *}"
        # shellcheck disable=SC2086 # It holds several settings.
        logged sacctmgr sacctmgr -i modify qos "${limits%% *}" set ${limits#* } Flags=DenyOnLimit
    done
    echo "$accounts_stamp" >"$OWN/slurm-accounts.stamp"
}
