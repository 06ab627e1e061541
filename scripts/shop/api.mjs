import { createServer } from "node:http";
import { discounted } from "./cart.mjs";
import { redis } from "./redis.mjs";

createServer(async ({ method, url }, response) => {
  if (url === "/orders") await redis("rpush", "orders", String(discounted(2000, 10)));
  else if (url !== "/cart") response.statusCode = 404;
  console.log(`${method} ${url} \x1b[${response.statusCode === 200 ? 32 : 33}m${response.statusCode}\x1b[0m`);
  response.end();
}).listen(process.env.PORT, "127.0.0.1", () => console.log(`Listening on http://127.0.0.1:${process.env.PORT}`));
