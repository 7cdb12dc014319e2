//! A port on loopback that stays one test's, also while its server is down.

use socket2::{Domain, Socket, Type};
use std::net::{Ipv4Addr, SocketAddr};

/// The system hands out no port that is bound. Since this socket never listens, a server that sets
/// `SO_REUSEADDR`, as all of ours do, can bind the same one.
pub struct Port(Socket);

impl Port {
    pub fn reserve() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).expect("create a socket");
        socket.set_reuse_address(true).expect("share the port");
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).expect("find a free port");
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().ok().and_then(|it| it.as_socket()).expect("the socket is bound")
    }
}
