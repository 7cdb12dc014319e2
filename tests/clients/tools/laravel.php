<?php

// Laravel's schema builder and Eloquent. The steps are described in ../orms.rs.

declare(strict_types=1);

use Illuminate\Database\Capsule\Manager;
use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Migrations\DatabaseMigrationRepository;
use Illuminate\Database\Schema\Blueprint;

require 'Illuminate/Database/autoload.php';
require_once 'Illuminate/Filesystem/autoload.php';
require_once 'Symfony/Component/Process/autoload.php';

[, $step, $database] = $argv;
$manager = new Manager();
$manager->addConnection([
    'driver' => 'mysql',
    'unix_socket' => realpath('socket'),
    'username' => getenv('ACCOUNT'),
    'database' => $database,
    'strict' => true,
]);
$manager->bootEloquent();
$connection = $manager->getConnection();
$schema = $connection->getSchemaBuilder();

$model = new class () extends Model {
    public $incrementing = false;
    public $timestamps = false;
    protected $table = 'log';
    protected $primaryKey = null;
    protected $guarded = [];
};

switch ($step) {
    case 'migrate':
        (new DatabaseMigrationRepository($manager->getDatabaseManager(), 'migrations'))->createRepository();
        $schema->create('log', function (Blueprint $table): void {
            $table->integer('n');
            $table->string('message')->nullable();
        });
        break;
    case 'insert':
        $model->create(['n' => $argv[3], 'message' => "row $argv[3]"]);
        foreach ($model->orderBy('n')->get() as $row) {
            echo implode('|', $row->toArray()), "\n";
        }
        break;
    case 'dump':
        $connection->getSchemaState()->dump($connection, 'schema.sql');
        break;
    case 'load':
        $connection->getSchemaState()->load('schema.sql');
        break;
    case 'diff':
        foreach (array_diff($schema->getColumnListing('log'), ['n', 'message']) as $name) {
            $schema->dropColumns('log', $name);
        }
        break;
    default:
        throw new InvalidArgumentException("no such step: $step");
}
