#!/bin/sh
# Liquibase, with liquibase.yaml as its model. The steps are described in ../orms.rs.
set -eu
step=$1 database=$2
server="jdbc:mariadb://127.0.0.1:$PORT"

liquibase() {
  url=$1
  shift
  # This release has no analytics. The setting is for those that do.
  LIQUIBASE_ANALYTICS_ENABLED=false \
    bash "$NODE_PATH/liquibase/dist/liquibase/liquibase" --show-banner=false \
    --search-path=".,$(dirname "$0")" --url="$server/$url" --username="$ACCOUNT" "$@"
}

case $step in
  migrate) liquibase "$database" update --changelog-file=liquibase.yaml ;;
  insert)
    liquibase "$database" update --changelog-file=liquibase-row.yaml -Dn="$3" >&2
    liquibase "$database" --output-file=rows.txt execute-sql --sql='SELECT * FROM log ORDER BY n' >&2
    sed -n '/^[0-9]/ { s/ | *$//; s/ | /|/g; p; }' rows.txt
    ;;
  dump) liquibase "$database" generate-changelog --changelog-file=schema.yaml ;;
  load) liquibase "$database" update --changelog-file=schema.yaml ;;
  diff)
    # Liquibase compares databases, so the model is built in one that the guard leaves alone.
    model='model?createDatabaseIfNotExist=true&sessionVariables=pk_guard_bypass=ON'
    (ACCOUNT=root && liquibase "$model" update --changelog-file=liquibase.yaml)
    liquibase "$database" diff-changelog --changelog-file="diff-$database.yaml" \
      --reference-url="$server/model" --reference-username=root
    if [ -e "diff-$database.yaml" ]; then
      liquibase "$database" update --changelog-file="diff-$database.yaml"
    fi
    ;;
  *) echo "no such step: $step" >&2 && exit 1 ;;
esac
