<?php

// Adminer, for PHP's own web server, set up for the test's database server and no other.

declare(strict_types=1);

function adminer_object(): Adminer
{
    return new class () extends Adminer {
        public function credentials(): array
        {
            return ['localhost:' . getenv('SOCKET'), getenv('ACCOUNT'), ''];
        }

        // The test's accounts have no password, which Adminer leaves to this method.
        public function login($login, $password): bool
        {
            return true;
        }
    };
}

require getenv('ADMINER') . '/usr/share/adminer/adminer.php';
