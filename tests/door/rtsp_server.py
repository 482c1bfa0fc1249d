"""GStreamer's RTSP server on loopback, for the system's Python: `rtsp_server.py PORT PIPELINE`. It prints its port."""

import sys

import gi

gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f"( {sys.argv[2]} name=pay0 )")
server.get_mount_points().add_factory("/door", factory)
server.attach()
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
