<?php

// Doctrine DBAL. The steps are described in ../orms.rs.

declare(strict_types=1);

use Doctrine\DBAL\DriverManager;
use Doctrine\DBAL\Schema\Schema;

require 'Doctrine/DBAL/autoload.php';

[, $step, $database] = $argv;
$connection = DriverManager::getConnection(
    ['driver' => 'pdo_mysql', 'unix_socket' => 'socket', 'user' => getenv('ACCOUNT'), 'dbname' => $database]
);
$manager = $connection->createSchemaManager();

$model = new Schema([], [], $manager->createSchemaConfig());
$table = $model->createTable('log');
$table->addColumn('n', 'integer');
$table->addColumn('message', 'string', ['length' => 255, 'notnull' => false]);

switch ($step) {
    case 'migrate':
    case 'diff':
        $manager->migrateSchema($model);
        break;
    case 'insert':
        $connection->insert('log', ['n' => $argv[3], 'message' => "row $argv[3]"]);
        $query = $connection->createQueryBuilder()->select('*')->from('log')->orderBy('n');
        foreach ($query->fetchAllNumeric() as $row) {
            echo implode('|', $row), "\n";
        }
        break;
    case 'dump':
        $statements = $manager->introspectSchema()->toSql($connection->getDatabasePlatform());
        file_put_contents('schema.json', json_encode($statements));
        break;
    case 'load':
        array_map($connection->executeStatement(...), json_decode(file_get_contents('schema.json')));
        break;
    default:
        throw new InvalidArgumentException("no such step: $step");
}
